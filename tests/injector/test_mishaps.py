"""Whatever goes wrong around the injector, the program does what it would have done."""

import itertools
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from client.user import User
from daemon.harness import query, wait_until
from injector.lab import BOTH, TINY_RINGS, Quirk, probes

WORK = ["library", "launch trips=3", "sync"]
ENDS_HERE = r"gputrace: the trace of process \d+ ends here, and the program goes on: .*\n"


def assert_no_cupti(lab, result, phrase):
    lab.assert_outcome([], no_cupti=1)
    assert phrase in lab.column("SELECT message FROM diagnostics WHERE cause = 'no_cupti'")[0]
    assert phrase in result.stderr


def test_without_cupti_the_summary_says_so(lab):
    result = lab.trace(*WORK, env={"GPUTRACE_CUPTI": str(lab.folder)})
    assert_no_cupti(lab, result, "holds none that will do")


@pytest.mark.parametrize(
    ("step", "phrase"),
    [
        (Quirk.CUPTI_IS_TAKEN.step, "another profiler"),
        ("fail cuptiSubscribe", "CUPTI_ERROR_OUT_OF_MEMORY"),
        ("fail cuptiEnableCallback", "CUPTI_ERROR_OUT_OF_MEMORY"),
        ("fail cuptiActivityRegisterCallbacks", "CUPTI_ERROR_OUT_OF_MEMORY"),
        ("fail cuptiActivityEnable", "CUPTI_ERROR_OUT_OF_MEMORY"),
    ],
)
def test_when_cupti_refuses_the_summary_says_so(lab, step, phrase):
    assert_no_cupti(lab, lab.trace(step, "init", *WORK, "reset"), phrase)


def warning_of(lab, env):
    result = User.finish(lab.start(WORK, lab.injection(lab.folder / "none.sock") | env))
    lab.assert_unchanged(result, WORK)
    return result.stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("COLLECT", "everything"),
        ("KERNEL", "("),
        ("SKIP", "-1"),
        ("EVERY", "2x"),
        ("LAUNCHES", "9" * 30),
        ("TIER", "fastest"),
        ("RINGS", "3"),
        ("RINGS", "0"),
        ("RING_BYTES", "1024"),
        ("RING_BYTES", str(2**32 + 4096)),
        ("STALL_MS", "soon"),
        ("SEQ", "7:3"),
        ("BLOCKS", "some"),
        ("ON_FULL", "block"),
    ],
)
def test_a_bad_variable_is_named_once(lab, name, value):
    warning = warning_of(lab, {f"GPUTRACE_{name}": value})
    assert re.fullmatch(rf"gputrace: process \d+ runs untraced: .*GPUTRACE_{name}\b.*\n", warning)


def test_with_no_daemon_it_warns_once(lab):
    assert re.fullmatch(r"gputrace: process \d+ runs untraced: .*none\.sock.*\n", warning_of(lab, {}))


@pytest.mark.parametrize("full", [0, 1], ids=["closed", "full"])
def test_a_warning_that_nobody_reads_neither_kills_nor_hangs_the_program(lab, daemons, full):
    service = daemons.service()
    environment = lab.injection(service.socket_path)
    steps = [f"pipe_stderr full={full}", "init", "pause", *WORK]
    lab.trace_around(steps, service.kill, environment)
    lab.assert_unchanged(User.finish(lab.start(steps, environment), "\n"), steps)


def test_loaded_by_the_driver_it_leaves_the_environment_alone(lab):
    steps = ["variable name=NVTX_INJECTION64_PATH"]
    lab.assert_unchanged(User.finish(lab.start(steps, lab.injection(lab.folder / "none.sock"))), steps)


def test_with_nothing_to_collect_it_is_silent(lab):
    assert warning_of(lab, {"GPUTRACE_COLLECT": ""}) == ""


def test_without_the_launcher_it_traces_into_the_service(lab, daemons):
    service = daemons.service()
    assert warning_of(lab, {"GPUTRACE_SOCKET": str(service.socket_path), "RANK": "5"}) == ""
    lab.database = service.database
    wait_until(lambda: lab.column("SELECT state FROM sessions") != ["running"])
    lab.assert_whole(1)
    assert lab.trips() == [3]
    assert lab.rows("SELECT rank, command LIKE '%cuda-host init library ''launch trips=3'' sync' FROM processes") == [
        (5, 1)
    ]


def test_a_bad_variable_under_the_launcher_is_a_diagnostic(lab):
    result = lab.trace("module", "launch", "sync", env={"GPUTRACE_RINGS": "3"})
    lab.assert_outcome([], bad_setting=1)
    assert "never used CUDA" not in result.stderr


def test_the_launcher_and_the_program_outlive_the_daemon(lab, daemons):
    service = daemons.service()
    steps = ["library", "launch", "pause", "launch trips=300 times=3", "launch kernel=other", "sync", "exit status=3"]
    environment = {"GPUTRACE_SOCKET": str(service.socket_path)} | TINY_RINGS
    job = lab.user.start_until_ready("run", "--collect", BOTH, *lab.command(steps), env=environment)
    service.kill()
    result = User.finish(job, "\n")
    result.stdout = "ready\n" + result.stdout
    lab.assert_unchanged(result, steps)
    assert len(re.findall(ENDS_HERE, result.stderr)) == 1


def test_a_context_can_be_reset_after_the_daemon_has_died(lab, daemons):
    """The spinning kernel keeps the collector asking about its context, and the naps give it time to."""
    service = daemons.service()
    streams = ["create_stream stream=1", "create_context context=1"]
    notice = ["launch trips=3", "launch context=1 action=nap", "sync context=1"]
    afterwards = ["reset", "launch context=1 action=nap times=2", "sync context=1"]
    steps = ["library", *streams, "launch stream=1 action=spin", "pause", *notice, *afterwards]
    result = lab.trace_around(steps, service.kill, lab.injection(service.socket_path))
    assert re.fullmatch(ENDS_HERE, result.stderr)


@pytest.mark.parametrize(("shape", "state"), [("", "complete"), ("grid=64 block=1024 trips=100", "interrupted")])
def test_a_stopped_daemon_is_given_up(lab, daemons, shape, state):
    """A small trace waits whole in the socket until the daemon goes on. A large one does not fit."""
    service = daemons.service()
    environment = lab.injection(service.socket_path) | {"GPUTRACE_STALL_MS": "1000"}
    steps = ["library", "launch", "pause", f"launch {shape}", "sync"]
    try:
        result = lab.trace_around(steps, lambda: service.process.send_signal(signal.SIGSTOP), environment)
    finally:
        service.process.send_signal(signal.SIGCONT)
    assert re.fullmatch(ENDS_HERE, result.stderr)
    wait_until(lambda: service.query("SELECT state FROM sessions") != [("running",)])
    assert service.query("SELECT state FROM sessions") == [(state,)]


# `stateful` has two counting blocks. A warp's 5 trips make 6 entries into them, 10 registers and 5 accesses, and it
# has 5 records of its own.
RECORDS_PER_WARP = 26


def assert_right_or_explained(database, pid):
    process = "process_id = (SELECT max(id) FROM processes WHERE pid = ?)"
    causes = {cause for (cause,) in query(database, f"SELECT cause FROM diagnostics WHERE {process}", pid)}
    columns = "grid_x, skip_reason, warp_instructions IS NULL, records"
    launches = query(database, f"SELECT {columns} FROM launches WHERE {process} ORDER BY 1", pid)
    assert [blocks for blocks, *_ in launches] == [1, 2, 3]
    for blocks, skip_reason, is_uncounted, records in launches:
        if is_uncounted:
            assert (skip_reason or "results_lost") in causes
        else:
            assert records == blocks * RECORDS_PER_WARP
    counted = [blocks for blocks, _, is_uncounted, _ in launches if not is_uncounted]
    entries = query(database, f"SELECT total(warp_count) FROM instruction_counts WHERE pc = 0 AND {process}", pid)
    assert entries == [(sum(counted),)]
    loads = query(database, f"SELECT total(requests) FROM memory_sites WHERE pc = 0 AND {process}", pid)
    assert loads == entries


@pytest.mark.parametrize(
    ("background", "landmarks"),
    [(0, {"cuStreamGetCtx", "cuModuleLoadData", "cuFuncSetAttribute"}), (1, {"cuMemcpyDtoHAsync_v2", "cuStreamQuery"})],
    ids=["in a callback", "on the collector's thread"],
)
def test_any_one_call_of_the_driver_may_fail(lab, daemons, background, landmarks):
    service = daemons.service()
    launches = [f"launch kernel=stateful grid={blocks} trips=5" for blocks in (1, 2, 3)]
    attribute = "attribute kernel=stateful attribute=9 value=1"
    steps = [*probes(), "library", attribute, *launches, "sync", "get_module", "total"]
    environment = lab.injection(service.socket_path, "all") | TINY_RINGS | {"GPUTRACE_GUARDS": "1"}
    expected = lab.untraced(steps).stdout

    def fail_call(number):
        job = lab.start([f"fail call={number} background={background}", *steps], environment)
        result = User.finish(job)
        assert (result.returncode, result.stdout) == (0, expected), result.stderr
        assert re.fullmatch(r"(double: failed \w+\n)?", result.stderr)
        assert_right_or_explained(service.database, job.pid)
        return result.stderr.split()[2:]

    def fail_each_call(pool):
        for first in itertools.count(1, 8):
            functions = list(itertools.chain(*pool.map(fail_call, range(first, first + 8))))
            if not functions:
                return
            yield from functions

    # The collector's calls come in another order in each run, so one sweep may miss some.
    failed = set()
    with ThreadPoolExecutor(4) as pool:
        for _ in range(6):
            if not landmarks <= failed:
                failed.update(fail_each_call(pool))
    assert landmarks <= failed
