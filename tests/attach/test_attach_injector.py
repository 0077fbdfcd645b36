"""The real commands, daemon and injector together, on the double of the driver."""

import json

import pytest
from client.user import User
from daemon.harness import query
from injector.lab import Lab

# Each round has one launch before its attach and two during it. After a late attach, the first only shows its code.
ROUND = "launch trips=9,sync,pause,launch trips=1,sync,launch trips={},sync,pause"
STEPS = ["module", *(step for trips in (2, 3, 4) for step in ROUND.format(trips).split(",")), "total"]


@pytest.fixture
def lab(build_dir, folder):
    user = User(build_dir / "client" / "gputrace", folder)
    yield Lab(build_dir, user)
    user.end_jobs()


def start(lab, way):
    if way == "paused":
        return lab.user.start("run", "--paused", *lab.command(STEPS))
    return lab.start(STEPS, {"CUDA_INJECTION64_PATH": str(lab.injector)} if way == "idle" else {})


@pytest.mark.parametrize(("way", "has_service"), [("untraced", False), ("idle", True), ("paused", False)])
def test_each_attach_counts_the_launches_made_meanwhile_and_no_others(lab, daemons, way, has_service):
    if has_service:
        lab.database = daemons.service(socket_path=lab.user.environment["GPUTRACE_SOCKET"]).database
    program, output = start(lab, way), ""
    for state in [way, *["paused" if way == "paused" else "idle"] * 2]:
        output += lab.await_pause(program)
        (row,) = [row for row in json.loads(lab.user.output("ps", "--format", "json")) if row["pid"] == program.pid]
        if "ptrace_scope" in (row["reason"] or ""):
            pytest.skip(row["reason"])
        assert (row["state"], row["attach"]) == (state, "ptrace" if state == "untraced" else "yes")
        attach = lab.user.start("attach", str(program.pid))
        line = attach.stderr.readline()
        assert "attached to process" in line, line
        print(file=program.stdin, flush=True)
        output += lab.await_pause(program)
        lab.user.output("detach", str(program.pid))
        result = lab.user.finish(attach)
        assert result.returncode == 0, result.stderr
        print(file=program.stdin, flush=True)
    result = lab.user.finish(program)
    result.stdout = output + result.stdout
    lab.assert_unchanged(result, STEPS)
    assert query(lab.database, "SELECT state, launch_count FROM sessions") == [("complete", 2)] * 3
    assert sorted(trips for trips in lab.trips() if trips != 1) == [2, 3, 4]
