"""A checkpoint ends a process's trace only if it is the last thing that the process says."""

import pytest

from daemon import messages as m
from daemon import wire

OUTCOME = """SELECT state, exit_ns, (SELECT group_concat(cause) FROM diagnostics), launch_count
             FROM sessions, processes"""


@pytest.mark.parametrize(
    ("rest", "outcome"),
    [
        ([], ("complete", 7000, None, 1)),
        ([{"checkpoint": {"end_ns": 7500}}], ("complete", 7500, None, 1)),
        ([m.launch(1), m.PROCESS_END], ("complete", 8000, None, 2)),
        ([m.launch(1)], ("truncated", None, "process_cut_short", 2)),
        ([m.announce(1), m.CHECKPOINT], ("complete", 7000, "launch_unfinished", 2)),
    ],
)
def test_only_a_last_checkpoint_is_the_end(daemon, rest, outcome):
    launcher = daemon.start_session()
    process = daemon.start_process(launcher)
    process.send(m.kernel(), m.launch(0), m.CHECKPOINT, *rest)
    process.close()
    launcher.end_session()
    assert daemon.query(OUTCOME) == [outcome]


@pytest.mark.parametrize("size", [1, 4, -1])
def test_part_of_a_later_message_voids_it(daemon, size):
    launcher = daemon.start_session()
    process = daemon.start_process(launcher)
    process.send(m.kernel(), m.CHECKPOINT)
    process.socket.sendall(wire.frame(m.launch(0))[:size])
    process.close()
    launcher.end_session()
    assert daemon.query(OUTCOME) == [("truncated", None, "process_cut_short", 0)]


def test_it_does_not_end_a_process_that_outlives_the_session(daemon):
    launcher = daemon.start_session()
    daemon.start_process(launcher).send(m.CHECKPOINT)
    launcher.end_session()
    assert daemon.query(OUTCOME) == [("truncated", None, "process_outlived_session", 0)]


def test_it_ends_the_session_of_a_process_that_is_its_own_launcher(daemon):
    process = daemon.connect()
    process.send(m.HELLO, m.session_start(), m.process_start(), m.CHECKPOINT)
    process.close()
    daemon.wait_for("SELECT state, end_ns FROM sessions", [("complete", 7000)])


def test_it_is_refused_outside_a_process(daemon):
    assert "between ProcessStart and ProcessEnd" in daemon.greet().refusal(m.CHECKPOINT)
    process = daemon.start_process(daemon.start_session())
    process.ask(m.PROCESS_END, "stored")
    assert "between ProcessStart and ProcessEnd" in process.refusal(m.CHECKPOINT)
