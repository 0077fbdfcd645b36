"""A program's trace goes on once its daemon is back."""

import re
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from daemon.harness import wait_until
from faults.ledger import assert_sound, await_endings
from injector.lab import BOTH, samples
from injector.program import listen_at, read_envelope

from daemon import wire

GOES_ON = r"gputrace: the trace of process \d+ goes on, after a gap\n"
LOOP = ["library", "launch trips=5", "sync", "loop trips=5 &", "pause", "stop"]


def await_remark(job, pattern):
    assert re.search(pattern, line := job.stderr.readline()), line


def go_on(lab, job):
    print(file=job.stdin, flush=True)
    return lab.await_pause(job)


def restart(daemons, service, job):
    await_remark(job, "ends here")
    successor = daemons.service(socket_path=service.socket_path)
    await_remark(job, GOES_ON)
    return successor


def start(lab, service, steps, has_launcher, **variables):
    lab.database = service.database
    environment = {"GPUTRACE_SOCKET": str(service.socket_path)} | variables
    if has_launcher:
        job = lab.user.start("run", "--collect", BOTH, *lab.command(steps), env=environment)
    else:
        job = lab.start(steps, lab.injection(service.socket_path) | environment)
    lab.await_pause(job)
    return job


def finish(lab, job):
    result = lab.user.finish(job, "\n")
    assert result.returncode == 0 and "error" not in result.stdout, result.stderr
    await_endings(lab.database)
    assert_sound(lab.database)
    return result


def thread_names(pid):
    for path in Path(f"/proc/{pid}/task").glob("*/comm"):
        with suppress(OSError):
            yield path.read_text()


def await_launches(lab, process_id):
    wait_until(lambda: lab.rows("SELECT count(*) > 3 FROM launches WHERE process_id = ?", process_id) == [(1,)])


@pytest.mark.parametrize("has_launcher", [False, True], ids=["alone", "under run"])
def test_a_new_session_has_the_kernels_again_and_numbers_launches_as_before(lab, daemons, has_launcher):
    service = daemons.service()
    before, between = ["launch trips=3", "sync", "pause"], ["launch trips=4", "sync", "launch kernel=other", "pause"]
    after = ["launch trips=6", "launch kernel=other trips=7", "sync"]
    job = start(lab, service, ["library file=lined.cubin", *before, *between, *after], has_launcher)
    service.wait_for("SELECT count(*) FROM launches WHERE finished", [(1,)])
    service.kill()
    go_on(lab, job)
    restart(daemons, service, job)
    result = finish(lab, job)

    assert ("the trace is incomplete" in result.stderr) == has_launcher
    assert lab.rows("SELECT id, state FROM sessions") == [(1, "truncated"), (2, "complete")]
    assert lab.rows("SELECT session_id, cause FROM diagnostics WHERE severity != 'info' ORDER BY 1") == [
        (1, "session_abandoned"),
        (2, "trace_resumed"),
    ]
    launches = "SELECT session_id, seq, kernel_name, records, device_id FROM launches ORDER BY seq"
    assert lab.rows(launches) == [(1, 0, "plain", 3, 1), (2, 3, "plain", 6, 1), (2, 4, "other", 7, 1)]
    assert (lab.trips(), lab.lanes(3)) == ([3, 6, 7], samples(6))


def test_the_selection_counts_the_launches_of_the_gap(lab, daemons):
    service = daemons.service()
    steps = ["library", "launch", "pause", "launch times=4", "sync", "pause", "launch times=4", "sync"]
    job = start(lab, service, steps, False, GPUTRACE_EVERY="3")
    service.kill()
    go_on(lab, job)
    restart(daemons, service, job)
    finish(lab, job)
    assert lab.rows("SELECT seq, instrumented FROM launches WHERE seq > 0") == [(5, 0), (6, 1), (7, 0), (8, 0)]


def test_a_busy_program_outlives_a_stop_and_then_a_kill(lab, daemons):
    service = daemons.service()
    job = start(lab, service, LOOP, False)
    for process_id, end in enumerate([signal.SIGTERM, signal.SIGKILL], 1):
        await_launches(lab, process_id)
        service.process.send_signal(end)
        service.wait()
        service = restart(daemons, service, job)
    await_launches(lab, 3)
    finish(lab, job)
    assert lab.column("SELECT state FROM sessions") == ["interrupted", "truncated", "complete"]
    assert lab.rows("SELECT cause FROM diagnostics WHERE session_id = 3") == [("trace_resumed",)]
    last = "SELECT max(seq) - min(seq) + 1 - count(*), min(records), max(records) FROM launches WHERE session_id = 3"
    assert lab.rows(last) == [(0, 5, 5)]


def test_a_launch_that_spans_the_gap_is_left_out_of_the_new_session(lab, daemons):
    service = daemons.service()
    spin = ["create_stream stream=1", "launch", "sync", "launch stream=1 action=spin", "pause"]
    job = start(lab, service, ["library", *spin, "launch", "pause", "launch action=release", "sync"], False)
    service.kill()
    go_on(lab, job)
    restart(daemons, service, job)
    finish(lab, job)
    assert lab.rows("SELECT seq FROM launches WHERE seq > 1") == [(3,)]
    assert lab.rows("SELECT cause FROM diagnostics WHERE session_id = (SELECT id FROM last_session)") == [
        ("trace_resumed",)
    ]


def test_after_a_stall_it_joins_the_launchers_session_again(lab, daemons):
    service = daemons.service()
    job = start(lab, service, LOOP, True, GPUTRACE_STALL_MS="3000")
    service.process.send_signal(signal.SIGSTOP)
    try:
        await_remark(job, "ends here.*does not answer")
    finally:
        service.process.send_signal(signal.SIGCONT)
    await_remark(job, GOES_ON)
    await_launches(lab, 2)
    finish(lab, job)
    assert lab.column("SELECT state FROM sessions") == ["truncated"]
    assert {(1, "process_cut_short"), (2, "trace_resumed")} <= {*lab.rows("SELECT process_id, cause FROM diagnostics")}


def test_a_socket_taken_over_while_the_greeting_waits_is_left_alone_and_holds_up_no_exit(lab):
    path = lab.folder / "mute.sock"
    steps = ["library", "launch", "sync", "pause", "reuse_descriptors", "check_descriptors"]
    with listen_at(path) as listener:
        listener.listen()
        job = lab.start(steps, lab.injection(path) | {"GPUTRACE_SESSION": "token"})
        with listener.accept()[0] as first:
            first.sendall(wire.frame({"welcome": {"version": 1, "database_path": ""}}))
            output = lab.await_pause(job)
        with listener.accept()[0] as second:
            assert "hello" in read_envelope(second.makefile("rb"))
            result = lab.user.finish(job, "\n")
    result.stdout = output + result.stdout
    lab.assert_unchanged(result, steps)


def test_a_trace_that_the_daemon_has_ended_stays_ended(lab, daemons):
    service = daemons.service()
    launcher = service.start_session()
    job = start(lab, service, LOOP, False, GPUTRACE_SESSION=launcher.token)
    launcher.end_session()
    await_remark(job, "ends here")
    wait_until(lambda: "gputrace-uplink\n" not in thread_names(job.pid))
    assert finish(lab, job).stderr == ""
    assert lab.rows("SELECT session_id, cause FROM diagnostics") == [(1, "process_outlived_session")]
