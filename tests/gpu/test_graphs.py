"""Each replay of each kernel node of programs/graphs.cu is a launch with its own counts."""

import pytest

pytestmark = pytest.mark.gpu

BOTH = "counts,accesses"

# For each replay, how often each node's warps run BREV in all.
REPLAYS = {
    "captured": [[3, 5]] * 3,
    "children": [[1, 2, 3, 4, 5, 6, 200_000], [1, 2, 3, 4, 50, 6, 200_000]],
    "node_updates": [[1, 2], [10, 2], [40], [10, 40], [1, 2]],
    "exec_updates": [[1, 2, 9], [10, 20, 9], [100, 20, 9], [100, 20, 9]],
    "special_nodes": [[8, 12]] * 2,
}


def trips(trace):
    return [warps for warps, _ in trace.counts_of("BREV")]


def reasons(trace):
    return [reason for (reason,) in trace.rows("SELECT skip_reason FROM launches ORDER BY seq")]


@pytest.mark.parametrize("collect", ["counts", BOTH, "all"])
def test_every_replay_of_every_node_has_its_own_counts(lab, collect):
    trace = lab.unchanged("graphs", *REPLAYS, collect=collect)
    trace.assert_whole()
    expected = [replay for replays in REPLAYS.values() for replay in replays]
    assert trips(trace) == [count for replay in expected for count in replay]
    sizes = "SELECT count(DISTINCT graph_node) FROM launches GROUP BY graph_id, graph_launch ORDER BY min(seq)"
    assert trace.rows(sizes) == [(len(replay),) for replay in expected]
    longest = trace.rows("SELECT graph_node FROM launches ORDER BY duration_ns DESC LIMIT 2")
    assert longest == [(6,), (6,)], "times must go to the right node"
    if collect == BOTH:
        assert trace.rows("SELECT DISTINCT records FROM launches WHERE kernel_name = 'work'") == [(1,)]


def test_selection_applies_to_each_replay(lab):
    trace = lab.unchanged("graphs", "captured", collect=BOTH, options=["--skip", "1", "--launches", "1"])
    assert reasons(trace) == ["not_selected"] * 2 + [None] * 2 + ["not_selected"] * 2
    assert trips(trace) == [3, 5]
    assert trace.causes() == {}


def test_constants_are_followed_unless_the_graph_changes_them(lab):
    trace = lab.unchanged("graphs", "constants")
    assert (trips(trace), reasons(trace)) == ([4, 6], [None, None, "module_state"])


def test_a_conditional_body_is_a_diagnostic(lab):
    trace = lab.unchanged("graphs", "conditional")
    assert (trips(trace), trace.causes()) == ([1, 3, 1, 3], {"graph": 2})


@pytest.mark.parametrize(("case", "expected"), [("destroyed_node", [1, 2]), ("device_launch", [])])
def test_a_graph_that_cannot_be_followed_is_only_timed(lab, case, expected):
    trace = lab.unchanged("graphs", case)
    assert (trips(trace), trace.causes()) == (expected, {"graph": 1, "graph_not_traced": 1})
