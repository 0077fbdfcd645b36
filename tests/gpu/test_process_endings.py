"""However programs/endings.cu ends, its session is readable, holds the earlier launches, and says what happened."""

import shutil
import signal

import pytest

pytestmark = pytest.mark.gpu

THREE = [(1, 32), (2, 64), (3, 96)]
ENDING = "SELECT state, exit_status FROM sessions"


def running(trace):
    return [line for line in trace.process.stderr.splitlines() if line.startswith("Running")]


def names(trace):
    return [name for (name,) in trace.rows("SELECT kernel_name FROM launches ORDER BY seq")]


@pytest.mark.parametrize(
    ("cases", "ending", "processes", "rounds"),
    [
        (["three", "abort"], ("crashed", 128 + signal.SIGABRT), 1, 1),
        (["three", "_exit"], ("complete", 5), 1, 1),
        (["three", "exec"], ("complete", 0), 2, 2),
        (["three", "failed_exec"], ("complete", 0), 1, 2),
        (["forked_workers"], ("complete", 0), 2, 2),
    ],
    ids=["abort", "_exit", "exec", "failed_exec", "forked_workers"],
)
def test_an_ending_that_the_program_chooses_loses_nothing(lab, cases, ending, processes, rounds):
    trace = lab.unchanged("endings", *cases, collect="counts,accesses")
    assert (trace.rows(ENDING), trace.causes(), running(trace)) == ([ending], {}, [])
    assert trace.counts_of("BREV") == THREE * rounds
    assert trace.rows("SELECT count(exit_ns) FROM processes") == [(processes,)]


def test_a_kill_straight_after_a_wait_keeps_the_launches(lab):
    trace = lab.unchanged("endings", "three", "kill")
    assert (trace.rows(ENDING), names(trace)) == ([("crashed", 128 + signal.SIGKILL)], ["work"] * 3)
    assert "process_cut_short" in trace.causes()


@pytest.mark.parametrize(
    ("case", "ending"),
    [
        ("hang_and_kill", ("crashed", 128 + signal.SIGKILL)),
        ("hang_and_ctrl_c", ("interrupted", 128 + signal.SIGINT)),
        ("handle_ctrl_c", ("complete", 7)),
    ],
)
@pytest.mark.parametrize("collect", ["timeline", "counts", "all"])
def test_a_signal_during_a_hang_names_the_kernel(lab, case, ending, collect):
    trace = lab.unchanged("endings", "three", case, collect=collect)
    assert (trace.rows(ENDING), names(trace)) == ([ending], ["work"] * 3 + ["endless", "work"])
    assert trace.rows("SELECT count(end_ns) FROM launches") == [(3,)]
    assert trace.counts_of("BREV") == ([] if collect == "timeline" else THREE)
    if (collect, case) == ("all", "handle_ctrl_c"):
        assert trace.rows("SELECT DISTINCT kernel_name FROM positions JOIN launches ON id = launch_id") == [
            ("endless",)
        ]
    assert "not seen to end: endless (launch" in running(trace)[0]


@pytest.mark.parametrize(("case", "pokes"), [("first_fault", 1), ("later_fault", 2)])
def test_an_illegal_address_keeps_earlier_counts_and_names_the_kernel(lab, case, pokes):
    trace = lab.unchanged("endings", "three", case, collect="counts,accesses")
    assert (trace.rows(ENDING), names(trace)) == ([("crashed", 3)], ["work"] * 3 + ["poke"] * pokes)
    assert (trace.counts_of("BREV"), trace.causes()) == (THREE, {"gpu_fault": 1, "results_lost": 1})
    assert running(trace)[0].split()[1] == "poke"
    assert trace.decoded("SELECT count(*) FROM accesses WHERE address = 256") == [(1,)]


def test_each_rank_of_an_mpi_job_is_a_process(lab):
    if not shutil.which("mpirun"):
        pytest.skip("needs Open MPI")
    launcher = [shutil.which("mpirun"), "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    trace = lab.trace(*launcher, lab.programs / "endings", "three")
    trace.assert_whole()
    # mpirun itself looks at the GPUs, and is a process with no rank.
    ranks = trace.rows("SELECT rank FROM processes WHERE id IN (SELECT process_id FROM launches) ORDER BY 1")
    assert (ranks, trace.counts_of("BREV")) == ([(0,), (1,)], THREE * 2)


def test_ld_preload_does_as_well_as_injection(lab):
    swap = 'LD_PRELOAD=$CUDA_INJECTION64_PATH exec env -u CUDA_INJECTION64_PATH -u NVTX_INJECTION64_PATH "$0" three'
    trace = lab.trace("/bin/sh", "-c", swap, lab.programs / "endings")
    trace.assert_whole()
    assert trace.counts_of("BREV") == THREE


def test_blocking_launches_name_the_kernel_that_faulted(lab):
    trace = lab.trace("endings", "three", "later_fault", CUDA_LAUNCH_BLOCKING=1)
    assert (trace.rows(ENDING), names(trace)) == ([("crashed", 3)], ["work"] * 3 + ["poke"] * 2)
    assert running(trace)[0].split()[1] == "poke"
