"""Whatever programs/guest.cu does, it prints and returns the same traced as untraced."""

import pytest
from gpu_harness import BLIND_SPOTS, BOUNDED

pytestmark = pytest.mark.gpu

BOTH = "counts,accesses"
SKIPS = "SELECT kernel_name, skip_reason FROM launches ORDER BY seq"


@pytest.mark.parametrize(
    ("collect", "tier"), [("counts", ""), (BOTH, ""), (BOUNDED, ""), ("all", ""), ("all", "spill")]
)
def test_module_state_calls_and_special_launches(lab, collect, tier):
    cases = ["variables", "calls", "cooperative", "attributes", "sort"]
    trace = lab.unchanged("guest", *cases, collect=collect, GPUTRACE_TIER=tier)
    trace.assert_whole(allowed=BLIND_SPOTS)
    assert trace.causes()["calls_not_traced"] >= 1, "printf is such a call"
    assert trace.rows("SELECT count(*) FROM launches WHERE kernel_name = 'swap_in_cluster'") == [(2,)]


@pytest.mark.parametrize("collect", ["counts", BOTH])
@pytest.mark.parametrize(("case", "launches"), [("threads", 16000), ("reset", 3), ("fork", 2), ("no_wait", 1)])
def test_every_launch_is_counted(lab, case, launches, collect):
    trace = lab.unchanged("guest", case, collect=collect)
    trace.assert_whole()
    per_block = "SELECT count(*), count(DISTINCT warp_instructions * 1.0 / grid_x), count(end_ns) FROM launches"
    assert trace.rows(per_block) == [(launches, 1, launches)]


def test_a_capture_survives_launches_beside_it(lab):
    rows = lab.unchanged("guest", "graph").rows(SKIPS)
    beside = [("add_one", None), ("add_one", None), ("use_variables", "context_busy")]
    assert rows == [*beside, ("add_one", None), ("add_one", None), ("use_variables", None)]


def test_selection_leaves_other_launches_alone(lab):
    options = ["--kernel", "use_var", "--skip", "1", "--every", "2"]
    rows = lab.unchanged("guest", "variables", "calls", options=options).rows(SKIPS)
    assert [reason for _, reason in rows] == ["not_selected", None, "not_selected", None, "not_selected"]


def test_timeline_alone_rewrites_nothing(lab):
    trace = lab.unchanged("guest", "variables", collect="timeline")
    assert trace.rows("SELECT instrumented, skip_reason, duration_ns > 0 FROM launches") == [(0, None, 1)] * 4
