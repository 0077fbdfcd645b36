"""ps and top."""

import itertools
import json
import os
import select

import pytest
from client.test_terminal import Terminal
from client.user import cells
from daemon.harness import PATIENCE_S, query, wait_until

from daemon import messages


def test_ps_tells_each_state_and_whether_it_can_be_attached(any_node):
    idle = any_node.agent({"SLURM_JOB_ID": "77", "SLURM_PROCID": "0", "RANK": "5"}, forks=True)
    worker = int(idle.stdout.readline())
    paused, attached = any_node.agent({"GPUTRACE_PAUSED": "1"}), any_node.agent()
    unregistered = {"GPUTRACE_SOCKET": str(any_node.user.folder / "none")}
    traced = any_node.agent({"CUDA_INJECTION64_PATH": "libgputrace.so", "GPUTRACE_COLLECT": "counts"} | unregistered)
    any_node.attach(attached)
    *rows, own = any_node.listed(idle, worker, paused, attached, traced, os.getpid())
    assert [(row["state"], row["attach"], row["reason"] is None) for row in rows] == [
        ("idle", "yes", True),
        ("forked", "no", False),
        ("paused", "yes", True),
        ("attached", "no", False),
        ("traced", "no", False),
    ]
    assert own is None
    assert [(row["job_id"], row["rank"]) for row in rows[:3:2]] == [("77", 5), (None, None)]
    assert rows[3]["session_id"] == (1 if any_node.service else None)
    assert "fake_agent.py" in rows[0]["command"]
    table = [cells(line) for line in any_node.user.output("ps").splitlines()]
    assert [str(idle.pid), rows[0]["user"], "77", "5", "idle", "yes"] in [line[:6] for line in table]


def test_ps_makes_no_database(node):
    service = node.start_service()
    assert node.listed(node.agent())[0]["state"] == "idle"
    assert not service.database.exists()


def feed_until_it_prints(process, fd):
    for seq in itertools.count(10):
        if select.select([fd], [], [], 0.005)[0]:
            return
        process.send(messages.launch(seq, start_ns=1000, end_ns=3000, counts=messages.ONE_WARP))
        assert seq < 200 * PATIENCE_S


@pytest.fixture
def process(node):
    """With a launch that hangs, and beside a session that has ended and a process that launches nothing."""
    service = node.start_service()
    service.trace(messages.kernel(), messages.announce(0))
    launcher = service.start_session()
    service.start_process(launcher, pid=7)
    process = service.start_process(launcher, pid=8)
    process.send(messages.kernel(), messages.kernel(id=1, name="stuck", mangled_name="stuck"))
    process.send(messages.launch(0, start_ns=0, end_ns=10**9), messages.announce(1, kernel_id=1))
    service.wait_for("SELECT count(*) FROM launches", [(3,)])
    return process


def test_top_gives_one_snapshot_of_what_ended_meanwhile_and_what_still_runs(node, process):
    job = node.user.start("top", "--format", "json")
    feed_until_it_prints(process, job.stdout)
    stuck, busy, quiet = json.loads(node.user.finish(job).stdout)
    assert (stuck["kernel_name"], stuck["running"], stuck["launches"], stuck["mean_ns"]) == ("stuck", 1, 0, None)
    assert (quiet["pid"], quiet["kernel_name"], quiet["launches"]) == (7, None, 0)
    assert (busy["session_id"], busy["pid"], busy["kernel_name"], busy["mean_ns"]) == (2, 8, "saxpy", 2000)
    rate = busy["launches"] / busy["interval_ns"] * 1e9
    figures = busy["launches_per_s"], busy["gpu_percent"], busy["warp_instructions_per_s"]
    assert figures == pytest.approx((rate, rate * 2000 / 1e9 * 100, rate * len(messages.OPCODES)))


def test_top_refreshes_on_a_terminal_and_sees_a_launch_end(node, process):
    top = Terminal(node.user, ["top", "--interval", "20ms"])

    def has_shown(text):
        top.read()
        return any(text in picture and "stuck" in picture for picture in top.shown.split("\x1b[2J")[1:])

    wait_until(lambda: has_shown("LAUNCHES/S"))
    process.send(messages.launch(1, kernel_id=1, start_ns=0, end_ns=7_500_000))
    wait_until(lambda: has_shown("7.5"))
    top.finish(b"\x03")


@pytest.mark.parametrize("has_database", [True, False])
def test_top_says_when_nothing_runs(node, has_database):
    if has_database:
        node.start_service().trace()
    result = node.user("top", "--interval", "1ms", "--format", "json")
    assert (result.returncode, json.loads(result.stdout)) == (0, [])
    assert "nothing is being traced" in result.stderr


@pytest.mark.parametrize("first_write", ["SELECT 1", "PRAGMA auto_vacuum = INCREMENTAL"], ids=["no bytes", "one page"])
def test_top_passes_over_a_database_that_a_run_is_just_creating(node, first_write):
    query(node.user.database, first_write)
    assert node.user.database.exists()
    result = node.user("top", "--interval", "1ms", "--format", "json")
    assert (result.returncode, "nothing is being traced" in result.stderr) == (0, True), result.stderr
