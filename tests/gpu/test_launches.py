"""Every way to launch a kernel in programs/launches.cu, and kernels that wait for each other."""

import pytest
from gpu_harness import BOUNDED, cap_for

pytestmark = pytest.mark.gpu

# How often each launch's warps run BREV in all.
TRIPS = {
    "direct_calls": list(range(1, 11)),
    "legacy_calls": [2, 4, 12],
    "multi_device": [5],
    "dependent_launch": [50_000, 7] * 2,
    "ptx": [3],
    "namesakes": [1, 2] * 2,
    "contexts": [4] * 30,
}


@pytest.mark.parametrize("case", TRIPS)
def test_each_launch_is_counted(lab, case):
    trace = lab.unchanged("launches", case, collect="all")
    trace.assert_whole()
    assert [warps for warps, _ in trace.counts_of("BREV")] == TRIPS[case]


@pytest.mark.parametrize("collect", ["timeline", "counts", BOUNDED, "all"])
@pytest.mark.parametrize("case", ["one_thread", "two_threads", "persistent"])
def test_a_kernel_that_waits_to_be_released_finishes(lab, case, collect):
    trace = lab.unchanged("launches", case, collect=collect, options=cap_for(collect))
    expected = [(0, None, 1)] * 2 if collect == "timeline" else [(1, None, 1), (0, "context_busy", 1)]
    assert trace.rows("SELECT instrumented, skip_reason, end_ns > 0 FROM launches ORDER BY seq") == expected


@pytest.mark.parametrize("collect", ["counts", BOUNDED, "all"])
def test_one_twin_releases_another(lab, collect):
    trace = lab.unchanged("launches", "raise_once", "two_threads", collect=collect, options=cap_for(collect))
    assert set(trace.causes()) <= {"size_cap"}
    assert trace.rows("SELECT count(warp_instructions) FROM launches") == [(3,)]
