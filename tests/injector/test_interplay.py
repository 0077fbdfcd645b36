"""The program does two things at once, or in an order, that a tracer could trip over."""

from injector.lab import SKIP_REASONS


def captured(*steps):
    return ["create_stream stream=1", "begin_capture stream=1", *steps, "end_capture stream=1"]


def test_a_profiler_that_takes_over_cupti_is_named_and_crashes_nothing(lab):
    lab.trace("module", "launch action=nap", "take_over_cupti", "sync")
    lab.assert_outcome([None], cupti_silent=1, results_lost=1)


def test_a_cancelled_thread_leaves_no_lock_held(lab):
    lab.trace("module", "launch", "sync", "cancelled", "launch", "sync")
    lab.assert_whole(3)


def test_a_blocking_launch_that_faults_has_its_row(lab):
    steps = ["module", "launch", "launch kernel=other action=fault", "launch"]
    result = lab.user("run", *lab.command(steps), env={"CUDA_LAUNCH_BLOCKING": "1"})
    assert result.stdout.count("error") == 2
    assert lab.rows("SELECT state, launch_count FROM sessions") == [("crashed", 2)]
    assert lab.column(SKIP_REASONS) == [None, None]
    assert "Running   other (launch 2)" in result.stderr


def test_a_fault_in_a_graph_that_is_only_timed_is_noticed(lab):
    steps = ["module", "fail cuGraphGetNodes", *captured("launch stream=1 action=fault"), "launch_graph", "sync"]
    lab.user("run", *lab.command(steps))
    assert lab.column("SELECT state FROM sessions") == ["crashed"]


def test_two_threads_replay_one_graph(lab):
    replays = ["launch_graph times=2000 &", "launch_graph stream=1 times=2000 &", "join", "sync"]
    lab.trace("module", *captured("launch stream=1"), "launch_graph", "sync", *replays)
    lab.assert_whole(4001)


def test_a_node_keeps_its_shared_memory_when_the_functions_limit_falls(lab):
    before = ["module", "attribute attribute=8 value=100000", *captured("launch stream=1 shared=100000")]
    after = ["attribute attribute=8 value=50000", "launch shared=50000", "launch_graph", "sync"]
    lab.trace(*before, "launch_graph", "sync", *after)
    lab.assert_whole(3)


def test_constants_are_not_copied_for_a_replay_in_another_context(lab):
    before = ["module", "create_context context=1", *captured("launch stream=1 kernel=stateful"), "launch_graph"]
    change = ["launch", "sync", "constant name=offset value=77", "sync", "launch action=nap"]
    lab.trace(*before, *change, "launch_graph context=1", "sync context=1", "sync")
    lab.assert_outcome([None, None, None, "module_state"], module_state=1)


def trace_with_spills(lab, *steps):
    """With a limit of 0, a twin of `plain` needs a raise. Returns the limits that the program read."""
    result = lab.trace("module", *steps, options=["--kernel", "plain"], env={"GPUTRACE_TIER": "spill"})
    assert lab.column("SELECT DISTINCT instrumented FROM launches WHERE kernel_name = 'plain'") == [1]
    return [int(line.split()[1]) for line in result.stdout.splitlines() if line.startswith("stack")]


def test_the_program_may_set_the_very_stack_limit_that_we_had(lab):
    steps = ["set_stack bytes=0", "launch", "stack", "set_stack bytes=256", "stack", "launch", "stack", "sync"]
    assert trace_with_spills(lab, *steps) == [0, 256, 256]


def test_the_program_may_set_no_stack_after_we_raised_the_limit(lab):
    steps = ["set_stack bytes=8", "launch", "stack", "set_stack bytes=0", "stack", "sync"]
    assert trace_with_spills(lab, *steps) == [8, 0]


def test_a_stack_limit_that_is_set_while_we_wait_to_raise_it_is_kept(lab):
    busy = ["launch", "sync", "set_stack bytes=0", "launch kernel=other action=nap"]
    assert trace_with_spills(lab, *busy, "set_stack bytes=65536 after_ms=20 &", "launch", "join", "stack") == [65536]
