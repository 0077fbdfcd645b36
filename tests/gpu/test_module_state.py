"""Whatever belongs to a module, in programs compiled whole, linked and for debugging."""

import re

import pytest
from gpu_harness import BLIND_SPOTS

pytestmark = pytest.mark.gpu

CASES = [
    "variables",
    "constant_address",
    "texture",
    "printf",
    "assert",
    "malloc",
    "pointers",
    "virtual",
    "jump_table",
    "recursion",
    "alloca",
]
MODES = [(collect, tier) for collect in ("counts", "all") for tier in ({}, {"GPUTRACE_TIER": "spill"})]
CALL_THE_DRIVER = {"print_values", "allocate", "release"}
CALL_BY_POINTER = {"call_pointers", "call_virtual"}


def assert_same_output(trace, untraced, mode=""):
    assert untraced.stdout, untraced.stderr
    assert trace.process.stdout.splitlines() == untraced.stdout.splitlines(), (mode, trace.process.stderr[-300:])
    assert trace.process.returncode == untraced.returncode, (mode, trace.process.stderr[-300:])


def traces(lab, program, *arguments):
    """Yields a trace in each mode, whose output is that of the untraced program."""
    untraced = lab.untraced(program, *arguments)
    assert untraced.returncode == 0, (untraced.stdout[-200:], untraced.stderr)
    for collect, tier in MODES:
        trace = lab.trace(program, *arguments, collect=collect, **tier)
        assert_same_output(trace, untraced, (collect, tier))
        yield trace


def skipped(trace):
    return dict(trace.rows("SELECT kernel_name, skip_reason FROM launches WHERE NOT instrumented"))


def messages(trace, cause):
    return [message for (message,) in trace.rows(f"SELECT message FROM diagnostics WHERE cause = '{cause}'")]


def thread_counts(trace, opcode):
    rows = trace.decoded(
        f"""SELECT sum(c.thread_count) FROM launches l JOIN launch_counts c ON c.launch_id = l.id
            JOIN instructions i ON i.kernel_id = l.kernel_id AND i.pc = c.pc
            WHERE i.opcode = '{opcode}' GROUP BY l.seq ORDER BY l.seq"""
    )
    return [count for (count,) in rows]


@pytest.mark.parametrize("program", ["module_state", "module_state_linked", "module_state_debug"])
def test_twins_share_their_modules_state(lab, program):
    # Only outside whole-program code is a function pointer an address.
    has_addresses = program != "module_state"
    for trace in traces(lab, program, *CASES):
        diagnostics = trace.rows("SELECT cause, message FROM diagnostics")
        assert skipped(trace) == ({"store_pointers": "module_state"} if has_addresses else {}), diagnostics
        assert trace.causes().keys() <= {*BLIND_SPOTS, "module_state"}, diagnostics
        callers = {message.split()[0] for message in messages(trace, "calls_not_traced")}
        assert callers == CALL_THE_DRIVER | (CALL_BY_POINTER if has_addresses else set())
        assert [message.split()[0] for message in messages(trace, "recursion")] == ["recurse"]


@pytest.mark.parametrize("program", ["module_state", "module_state_linked"])
def test_pointers_pass_between_twins_and_originals(lab, program):
    arguments = [program, "variables", "constant_address", "malloc", "pointers", "virtual"]
    untraced = lab.untraced(*arguments)
    for pattern in ["write_variables|allocate|store_|construct", "read_|release|call_"]:
        trace = lab.trace(*arguments, options=["--kernel", pattern])
        assert_same_output(trace, untraced, pattern)
        assert len(trace.rows("SELECT DISTINCT kernel_name FROM launches WHERE instrumented")) >= 3, skipped(trace)


def test_a_failed_assertion_is_reported_as_before(lab):
    untraced, trace = lab.untraced("module_state", "failed_assert"), lab.trace("module_state", "failed_assert")
    assert "cudaErrorAssert" in untraced.stdout and "[95,0,0]" in untraced.stderr
    assert_same_output(trace, untraced)
    assert untraced.stderr.strip() in trace.process.stderr


def reissues(warps, targets):
    """The GPU issues an indirect branch again for each further target of its lanes, and Nsight Compute counts that."""
    return warps * (targets - 1)


def calls_of_climb(steps):
    return 1 if steps < 2 else 1 + calls_of_climb(steps - 1) + calls_of_climb(steps - 2)


@pytest.mark.parametrize("program", ["linked", "linked_debug"])
def test_linked_callees_are_counted_and_traced(lab, program):
    blocks, threads = 5, range(96)
    totals = []
    for (collect, _), trace in zip(MODES, traces(lab, program), strict=True):
        trace.assert_whole(allowed=["instructions_not_probed"])
        totals += trace.rows("SELECT warp_instructions FROM launches")
        assert thread_counts(trace, "BREV") == [blocks * sum(thread % 32 + 1 for thread in threads)]
        assert thread_counts(trace, "POPC") == [blocks * sum(calls_of_climb(3 + thread // 32) for thread in threads)]
        assert thread_counts(trace, "PRMT") == [blocks * sum(thread % 3 == 1 for thread in threads)]
        if collect == "all":
            stores = trace.decoded(
                """SELECT block, warp * 32 + lane, address FROM lane_accesses
                   WHERE space = 'global' AND kind = 'store' ORDER BY 1, 2"""
            )
            offsets = [(block, thread, address - stores[0][2]) for block, thread, address in stores]
            assert offsets == [(b, t, 4 * (b * 96 + t * 7 % 96)) for b in range(blocks) for t in threads]
    [profiled] = lab.profiled_totals(program)
    assert totals == [(profiled - reissues(warps=blocks * 3, targets=3),)] * len(MODES)


def test_whole_program_calls_by_pointer_count_as_nsight_compute_does(lab):
    arguments = ["module_state", "pointers", "virtual", "jump_table", "alloca"]
    trace = lab.trace(*arguments)
    trace.assert_whole()
    totals = [total for (total,) in trace.rows("SELECT warp_instructions FROM launches ORDER BY seq")]
    extra = [reissues(warps=3, targets=targets) for targets in (1, 2, 1, 2, 3, 1)]
    assert totals == [total - more for total, more in zip(lab.profiled_totals(*arguments), extra, strict=True)]


def test_a_kernel_that_launches_from_the_device_runs_as_it_is(lab):
    for trace in traces(lab, "linked_launch"):
        assert skipped(trace)["parent"] == "module_state"
        assert any("launch child from the device" in message for message in messages(trace, "module_state"))
        assert trace.rows("SELECT kernel_name FROM launches WHERE instrumented") == [("child",)]


def mebibytes(process, when):
    return int(re.search(rf"in use {when}: (\d+)", process.stderr)[1])


def test_kernels_of_one_name_stay_apart_and_copy_no_large_variable(lab):
    untraced_mebibytes = mebibytes(lab.untraced("module_state_loader", "same_name"), "loaded")
    for trace in traces(lab, "module_state_loader", "same_name"):
        trace.assert_whole()
        assert thread_counts(trace, "BREV") == [32 * rounds for rounds in (3, 5, 3, 3, 5)]
        assert trace.rows("SELECT count(DISTINCT kernel_id) FROM launches") == [(2,)]
        assert mebibytes(trace.process, "loaded") - untraced_mebibytes < 256, "each module has an array of 256 MiB"


def test_reloading_modules_leaves_gpu_memory_flat(lab):
    trace = lab.trace("module_state_loader", "reload")
    assert_same_output(trace, lab.untraced("module_state_loader", "reload"))
    trace.assert_whole()
    assert thread_counts(trace, "BREV") == [32 * 3, 32 * 5] * 200
    assert mebibytes(trace.process, "late") - mebibytes(trace.process, "early") <= 2
