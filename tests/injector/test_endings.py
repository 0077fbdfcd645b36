"""Contexts and processes end in many ways. The trace keeps what it can, and says what it could not."""

import signal

import pytest
from injector.lab import BOTH, samples

END_AND_BEGIN_AGAIN = {
    "reset": ([], ["reset", "retain"]),
    "last release": (["retain", "release"], ["release", "retain"]),
    "destroy": (["create_context"], ["destroy_context", "create_context"]),
}


@pytest.mark.parametrize("way", END_AND_BEGIN_AGAIN)
def test_launches_are_collected_before_their_context_goes(lab, way):
    before, between = END_AND_BEGIN_AGAIN[way]
    rounds = ["launch trips=20", "sync", *between, "launch trips=30", "sync", between[0]]
    lab.trace(*before, "library", *rounds, collect=BOTH)
    lab.assert_whole(2)
    assert lab.trips() == [20, 30]
    assert [lab.lanes(0), lab.lanes(1)] == [samples(20), samples(30)]


def test_tracing_goes_on_after_a_fault_and_a_reset(lab):
    steps = ["launch action=fault", "sync", "reset", "retain", "launch trips=4", "sync"]
    lab.trace("library", *steps, collect=BOTH, errors=1)
    lab.assert_outcome([None, None], state="crashed", gpu_fault=1, results_lost=1)
    assert lab.trips() == [4]
    assert lab.lanes(1) == samples(4)


def test_exit_waits_for_a_kernel_that_ends(lab):
    lab.trace("module", "launch action=nap trips=6", "exit status=3", collect=BOTH)
    lab.assert_whole(1)
    assert lab.trips() == [6]


def test_exit_gives_up_a_kernel_that_does_not_end_and_keeps_its_records(lab):
    lab.trace("module", "launch trips=2", "launch action=spin trips=6", "exit status=3", collect=BOTH)
    lab.assert_outcome([None, None], results_lost=1)
    assert lab.trips() == [2]
    assert lab.lanes(1) == samples(6)


@pytest.mark.parametrize(("way", "state"), [("_exit", "complete"), ("quick_exit", "complete"), ("abort", "crashed")])
def test_an_exit_without_handlers_loses_nothing(lab, way, state):
    lab.user("run", "--collect", BOTH, *lab.command(["module", "launch trips=5", "sync", f"exit by={way}"]))
    lab.assert_outcome([None], state=state)
    assert (lab.trips(), lab.lanes(0)) == ([5], samples(5))


def test_a_launch_from_an_older_exit_handler_is_counted_as_lost(lab):
    lab.trace("launch_at_exit", "init", "module", "launch", "sync")
    lab.assert_outcome([None], launches_lost=1)


def test_it_is_counted_even_if_that_handler_skips_the_others(lab):
    lab.trace("launch_at_exit and_leave=1", "init", "module", "launch", "sync")
    lab.assert_outcome([None], state="truncated", launches_lost=1, process_cut_short=1)


def test_an_exec_loses_nothing(lab):
    result = lab.trace("module", "launch trips=5", "sync", "exec program=/bin/echo")
    assert result.stdout.endswith("one two\n")
    lab.assert_whole(1)


def test_tracing_goes_on_after_an_exec_that_fails(lab):
    lab.trace("module", "launch trips=5", "exec program=/nonexistent", "launch trips=6", "sync")
    lab.assert_whole(2)
    assert lab.trips() == [5, 6]


def test_a_checkpoint_does_not_cover_later_launches(lab):
    result = lab.user("run", *lab.command(["module", "exec program=/nonexistent", "launch", "sync", "exit by=kill"]))
    assert result.returncode == -signal.SIGKILL
    assert "process_cut_short" in lab.column("SELECT cause FROM diagnostics")


def test_a_kill_straight_after_a_wait_keeps_the_launches(lab):
    lab.user("run", *lab.command(["module", "launch", "launch", "launch", "sync", "exit by=kill"]))
    assert lab.column("SELECT seq FROM launches ORDER BY seq") == [0, 1, 2]
    assert lab.column("SELECT state FROM sessions") == ["crashed"]


def test_the_summary_names_the_kernel_that_was_running(lab):
    result = lab.user("run", *lab.command(["module", "launch", "sync", "launch action=spin", "exit by=abort"]))
    [(name, launch)] = lab.rows("SELECT kernel_name, id FROM launches WHERE seq = 1")
    assert f"Running   {name} (launch {launch})\n" in result.stderr


def test_a_forked_child_has_no_connection_and_leaves_the_trace_alone(lab):
    result = lab.trace("module", "launch action=nap trips=2", "fork", "launch trips=3", "sync", collect=BOTH)
    assert "child 0\n" in result.stdout
    lab.assert_whole(2)
    assert lab.trips() == [2, 3]
    assert lab.column("SELECT count(*) FROM processes") == [1]


def test_an_abort_without_the_launcher_is_a_crash(lab, daemons):
    service = daemons.service()
    lab.start(["module", "launch", "sync", "exit by=abort"], lab.injection(service.socket_path)).communicate()
    service.wait_for("SELECT state, signal, launch_count FROM sessions", [("crashed", signal.SIGABRT, 1)])
    assert service.query("SELECT cause FROM diagnostics") == []
