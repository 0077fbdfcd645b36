"""Attaching and detaching at awkward moments, with the real commands and daemon, on the double of the driver."""

import os
from pathlib import Path

import pytest
from client.user import User
from daemon.harness import OTHER_UID, wait_until
from injector.lab import BOTH, CAUSES, SKIP_REASONS, TINY_RINGS, Quirk, samples
from injector.program import Program, listen_at, read_envelope

from daemon import wire

GRAPH = ["create_stream stream=1", "begin_capture stream=1", "launch stream=1 trips=5", "end_capture stream=1"]
REPLAY = "launch_graph stream=1"
STATES = "SELECT state FROM sessions ORDER BY id"


def of_each_session(lab, column):
    sql = f"SELECT {column} FROM launches WHERE session_id = ? ORDER BY seq"
    return [[value for (value,) in lab.rows(sql, id_)] for id_ in lab.column("SELECT id FROM sessions ORDER BY id")]


@pytest.mark.parametrize("way", ["idle", "late"])
def test_an_idle_injector_has_one_thread_and_leaves_cupti_alone(lab, way):
    program = Program(lab, way, "agent", "launch", "sync", "holdings", "fork", "pause")
    assert program.threads() == ["gputrace-agent"]
    assert "libcupti" not in Path(f"/proc/{program.pid}/maps").read_text()
    program.finish()


@pytest.mark.parametrize("way", ["idle", "late", "paused"])
def test_each_attach_has_its_own_selection_and_leaves_nothing_behind(lab, service, way):
    holdings = "holdings of=gpu" if way == "paused" else "holdings"
    one_round = ["pause", "launch trips=3 times=3", "sync", "pause", "launch", "sync", holdings]
    program = Program(lab, way, "agent", *one_round * 3, "pause", env=TINY_RINGS)
    for options in (["--collect", BOTH], ["--collect", "timeline"], ["--collect", "counts,positions", "--skip", "1"]):
        program.trace_to_next_pause(*options)
        program.go_on()
        wait_until(lambda: program.threads() == ["gputrace-agent"])
    program.finish()
    first = None if way == "paused" else "no_code"
    third = ["not_selected", None, None] if way == "paused" else ["not_selected", "not_selected", None]
    assert of_each_session(lab, "skip_reason") == [[first, None, None], [None] * 3, third]
    assert of_each_session(lab, "seq") == [[0, 1, 2]] * 3
    assert of_each_session(lab, "device_id IS NOT NULL AND duration_ns >= 0") == [[1] * 3] * 3
    assert set(lab.trips()) == {3}
    assert lab.lanes(2) == samples(3)
    assert lab.column(STATES) == ["complete"] * 3


def test_a_paused_program_s_graph_is_traced_and_restored_each_time(lab):
    one_round = ["pause", f"{REPLAY} times=2", "sync", "pause", "sync", "holdings of=gpu", REPLAY, "sync"]
    program = Program(lab, "paused", *GRAPH, REPLAY, "sync", *one_round * 2, "pause")
    for _ in range(2):
        program.trace_to_next_pause()
        program.go_on()
    program.finish()
    assert lab.trips() == [5] * 4
    assert lab.rows(CAUSES) == []


@pytest.mark.parametrize("refused", [[], [Quirk.REFUSES_GRAPHS.step, "launch_graph stream=3", Quirk.NONE.step]])
def test_a_paused_program_s_graph_replays_itself_after_an_update_and_in_order(lab, refused):
    graph = [step.replace("trips=5", "trips=5 action=nap") for step in GRAPH]
    steps = ["pause", REPLAY, "change_graph", *refused, "launch_graph stream=2", "sync", "pause"]
    program = Program(lab, "paused", *graph, "create_stream stream=2", "create_stream stream=3", *steps)
    program.trace_to_next_pause()
    program.finish(errors=bool(refused))
    first, second = lab.rows("SELECT graph_launch, start_ns, end_ns FROM launches WHERE instrumented ORDER BY seq")
    assert (first[0], second[0]) == (0, 1)
    assert first[2] <= second[1]


def test_a_graph_s_understudy_goes_with_it(lab):
    steps = ["pause", REPLAY, "change_graph destroy=1", "sync", "pause", "sync", "holdings of=gpu"]
    program = Program(lab, "paused", *GRAPH, *steps)
    program.trace_to_next_pause()
    program.finish()
    assert lab.trips() == [5]


@pytest.mark.parametrize("call", ["cuGraphClone", "cuGraphInstantiateWithFlags", "cuEventCreate"])
def test_a_graph_that_can_have_no_understudy_is_traced_itself(lab, call):
    steps = ["launch", "sync", "pause", "launch trips=5", "sync", f"fail {call}", REPLAY, "sync", "pause"]
    program = Program(lab, "paused", *[f"fail {call}"] * (call == "cuGraphClone"), *GRAPH, *steps)
    program.trace_to_next_pause()
    program.finish()
    assert lab.trips() == [5, 5]


def test_a_graph_whose_understudy_is_refused_runs_itself_and_has_one_row(lab):
    steps = [Quirk.REFUSES_CHANGED_GRAPHS.step, "pause", REPLAY, "sync", "pause"]
    program = Program(lab, "paused", *GRAPH, *steps)
    program.trace_to_next_pause()
    program.finish()
    assert lab.rows("SELECT skip_reason, duration_ns >= 0 FROM launches") == [("graph", 1)]


def test_a_graph_waits_for_a_busy_context_only_once(lab):
    """It then holds its twins itself, which shows that it has stopped trying."""
    spin = ["launch kernel=other action=spin", REPLAY, "launch kernel=other stream=1 action=release", "sync"]
    program = Program(lab, "paused", *GRAPH, "pause", *spin, REPLAY, "sync", "holdings of=gpu", "pause")
    program.trace_to_next_pause("--kernel", "plain")
    assert "graphs 1, of which changed 1" in program.output
    program.job.kill()


def test_a_graph_from_before_a_cold_attach_is_timed_and_says_why(lab):
    program = Program(lab, "idle", *GRAPH, "pause", REPLAY, "sync", "pause", REPLAY, "sync")
    program.trace_to_next_pause()
    program.finish()
    assert lab.rows("SELECT skip_reason, duration_ns >= 0 FROM launches") == [("graph", 1)]
    assert "run --paused" in lab.column("SELECT message FROM diagnostics WHERE cause = 'graph'")[0]


def test_a_graph_made_during_a_cold_attach_outlives_it(lab):
    steps = ["pause", "launch", *GRAPH, REPLAY, "sync", "pause", "sync", "holdings", REPLAY, "sync"]
    program = Program(lab, "idle", *steps)
    program.trace_to_next_pause()
    program.finish()
    assert lab.trips() == [5]


def test_a_capture_that_began_before_the_attach_is_left_whole(lab):
    during = ["launch stream=1 trips=5", "launch times=2", "end_capture stream=1", "launch trips=2", REPLAY, "sync"]
    program = Program(lab, "idle", *GRAPH[:2], "pause", *during, "pause")
    program.trace_to_next_pause()
    program.finish()
    assert lab.column(SKIP_REASONS) == ["no_code", "context_busy", None, None]
    assert lab.trips() == [2, 5]


def test_a_capture_that_outlasts_the_attach_is_left_whole(lab):
    after = ["launch", "launch stream=1", "end_capture stream=1", REPLAY, "sync", "holdings"]
    program = Program(lab, "idle", "pause", "launch times=2", "sync", *GRAPH[:2], "pause", *after)
    program.trace_to_next_pause()
    program.finish()
    assert lab.trips() == [1]


def test_a_twin_that_outlasts_the_attach_keeps_its_memory_and_is_freed_later(lab):
    spin = ["create_stream stream=1", "launch times=2", "launch stream=1 action=spin"]
    later = [
        "launch action=release",
        "sync",
        "launch kernel=stateful trips=4",
        "sync",
        "pause",
        "sync",
        "holdings of=gpu",
    ]
    program = Program(lab, "paused", "pause", *spin, "pause", *later, env=TINY_RINGS)
    program.trace_to_next_pause("--collect", BOTH)
    assert "still running at the detach" in lab.column("SELECT message FROM diagnostics WHERE severity = 'error'")[0]
    program.trace_to_next_pause("--kernel", "stateful")
    program.finish()
    assert of_each_session(lab, "warp_instructions IS NOT NULL") == [[1, 1, 0], [0, 1]]


def test_a_kernel_that_waits_for_the_program_is_not_waited_for(lab):
    steps = ["create_stream stream=1", "launch stream=1 action=spin", "pause", "launch times=2", "pause"]
    program = Program(lab, "idle", *steps, "launch", "launch action=release", "sync")
    program.trace_to_next_pause()
    program.finish()
    assert lab.column(SKIP_REASONS) == ["no_code", "context_busy"]


def test_a_module_replaced_between_attaches_is_not_taken_for_the_old_one(lab):
    traced = ["pause", "launch times=2 trips=2", "sync", "pause", "sync"]
    program = Program(lab, "idle", *traced, "reset", "retain", "module file=second.cubin", *traced)
    program.trace_to_next_pause()
    program.go_on()
    program.trace_to_next_pause()
    program.finish()
    assert lab.column("SELECT count(DISTINCT kernel_id) FROM launches WHERE instrumented") == [2]


def test_a_context_that_ends_during_a_cold_attach_is_collected_first(lab):
    program = Program(lab, "idle", "pause", "launch", "launch action=nap trips=2", "release", "pause")
    program.trace_to_next_pause()
    program.finish()
    assert lab.trips() == [2]


@pytest.mark.parametrize(("way", "graph"), [("idle", 0), ("paused", 1)])
def test_threads_that_never_stop_launching_lose_nothing(lab, service, way, graph):
    loops = ["loop trips=5 &", f"loop stream=1 trips=5 graph={graph} &"]
    program = Program(lab, way, "launch trips=5", "sync", *GRAPH, *loops, "pause", "stop", env=TINY_RINGS)
    for collect in ["counts", BOTH] * 2:
        result = lab.user("attach", "--for", "100ms", "--collect", collect, program.pid)
        assert result.returncode == 0, result.stderr
    program.finish()
    assert lab.column(STATES) == ["complete"] * 4
    assert lab.rows("SELECT cause, message FROM diagnostics WHERE severity != 'info'") == []
    assert lab.column("SELECT count(DISTINCT session_id) FROM launches WHERE instrumented") == [4]
    assert set(lab.trips()) == {5}


@pytest.mark.parametrize("way", ["idle", "paused"])
def test_ranges_select_launches_and_only_a_paused_program_knows_older_ones(lab, way):
    one_round = ["pause", "range push=step", "launch times=2", "range", "launch", "sync", "pause"]
    steps = ["range push=job", *one_round, "range push=between", "range", *one_round, "range"]
    program = Program(lab, way, *steps, env={"NVTX_INJECTION64_PATH": str(lab.injector)})
    program.trace_to_next_pause("--range", "step")
    program.go_on()
    program.trace_to_next_pause("--range", "step")
    program.finish()
    names = of_each_session(lab, "(SELECT name FROM ranges WHERE id = range_id)")
    assert names == [["step", "step", "job" if way == "paused" else None]] * 2
    assert [session[1:] for session in of_each_session(lab, "instrumented")] == [[1, 0]] * 2
    assert "between" not in lab.column("SELECT name FROM ranges")


def test_cupti_held_by_another_tool_is_given_as_the_cause(lab):
    steps = [Quirk.CUPTI_IS_TAKEN.step, "pause", Quirk.NONE.step, "pause", "launch times=2", "sync", "pause"]
    program = Program(lab, "idle", *steps)
    result = lab.user("attach", program.pid)
    assert result.returncode == 1 and "another profiler in it holds CUPTI" in result.stderr, result.stderr
    program.go_on()
    program.trace_to_next_pause()
    program.finish()
    assert lab.trips() == [1]


def test_an_attach_that_fails_halfway_can_be_made_again(lab):
    steps = [
        "fail cuptiActivityEnable",
        "pause",
        "fail",
        "sync",
        "holdings",
        "pause",
        "launch times=2",
        "sync",
        "pause",
    ]
    program = Program(lab, "idle", *steps)
    result = lab.user("attach", program.pid)
    assert result.returncode == 1 and "CUPTI_ERROR_OUT_OF_MEMORY" in result.stderr, result.stderr
    program.go_on()
    program.trace_to_next_pause()
    program.finish()
    assert lab.trips() == [1]


@pytest.mark.parametrize("victim", ["client", "service"])
def test_tracing_stops_when_the_other_end_dies_and_can_start_again(lab, daemons, service, victim):
    launches = ["launch times=2 trips=2", "sync", "pause"]
    program = Program(lab, "idle", "pause", *launches, *launches, "sync", "holdings")
    client = program.attach()
    program.go_on()
    (client if victim == "client" else service).kill()
    wait_until(lambda: program.threads() == ["gputrace-agent"])
    if victim == "service":
        daemons.service(socket_path=service.socket_path)
    program.trace_to_next_pause()
    program.finish()
    assert of_each_session(lab, "instrumented")[-1] == [1, 1]


@pytest.mark.parametrize("ending", ["exit", "exit by=_exit", "exec program=/bin/true"])
def test_a_program_that_forks_and_ends_while_attached_leaves_a_whole_trace(lab, ending):
    program = Program(lab, "paused", "pause", "launch trips=2", "fork", "launch trips=3", "sync", ending)
    client = program.attach()
    program.finish()
    assert User.finish(client).returncode == 0
    lab.assert_whole(2)
    assert lab.trips() == [2, 3]


def test_a_program_that_is_exiting_is_not_attached(lab):
    program = Program(lab, "late", "pause_at_exit", "agent")
    result = lab.user("attach", "--for", "1ms", program.pid)
    assert result.returncode == 1 and "it is exiting" in result.stderr, result.stderr
    assert "libcupti" not in Path(f"/proc/{program.pid}/maps").read_text()
    program.finish()


@pytest.mark.parametrize("variable", ["GPUTRACE_COLLECT=counts", "GPUTRACE_PAUSED=1"])
def test_a_variable_that_was_exported_for_the_commands_asks_nothing_of_a_late_injector(lab, variable):
    steps = ["agent", "pause", "launch times=2 trips=3", "sync", "pause", "sync", "holdings"]
    program = Program(lab, "late", *steps, env=dict([variable.split("=")]))
    assert program.output == "ready\n"
    program.trace_to_next_pause()
    program.finish()
    assert lab.trips() == [3]


@pytest.mark.parametrize(("option", "phrase"), [("probe", "cannot bring code"), ("nonsense", "no option")])
def test_an_order_with_a_path_or_an_unknown_option_is_refused(lab, option, phrase):
    with listen_at(lab.user.environment["GPUTRACE_SOCKET"]) as listener:
        listener.listen()
        program = Program(lab, "idle", "pause", "launch", "sync", "holdings")
        with listener.accept()[0] as connection, connection.makefile("rb") as stream:
            assert read_envelope(stream)["registration"]["own_pid"] == program.job.pid
            order = {"session_token": "token", "options": [{"name": option, "value": "probe.cu"}]}
            connection.sendall(wire.frame({"attach": order}))
            assert phrase in read_envelope(stream)["attached"]["failure"]
        program.finish()


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
@pytest.mark.parametrize(("mode", "is_trusted"), [(0o755, True), (0o1777, False)])
def test_another_user_s_listener_is_trusted_only_in_a_folder_that_root_gave_it(lab, folder, mode, is_trusted):
    own = folder / "run" / "gputrace"
    own.mkdir(0o755, parents=True)
    own.parent.chmod(mode)
    os.chown(own, OTHER_UID, OTHER_UID)
    with listen_at(own / "socket") as listener:
        os.seteuid(OTHER_UID)
        try:
            listener.listen()
        finally:
            os.seteuid(0)
        program = Program(lab, "idle", "pause", env={"GPUTRACE_SOCKET": str(own / "socket")})
        with listener.accept()[0] as connection:
            assert bool(connection.recv(1)) == is_trusted
        program.finish()


def test_a_kernel_with_source_lines_is_traced_and_has_them(lab):
    program = Program(lab, "paused", "module file=lined.cubin", "pause", "launch trips=3", "sync", "pause")
    program.trace_to_next_pause()
    program.finish()
    assert (lab.trips(), lab.column(STATES)) == ([3], ["complete"])
    assert lab.column("SELECT DISTINCT file LIKE '%kernels.cu' FROM instructions WHERE file NOTNULL") == [1]
