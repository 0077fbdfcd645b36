"""A twin is the twin of the kernel that was launched, and runs with that kernel's state."""

import pytest
from injector.lab import BOTH, Quirk

DYNAMIC_SHARED, CARVEOUT, CLUSTER_WIDTH, NON_PORTABLE_CLUSTERS, CLUSTER_POLICY = 8, 9, 11, 14, 15
KERNEL_IDS = "SELECT kernel_id FROM launches ORDER BY seq"


def load_unseen(*codes):
    """As when the driver loads a library's module for its own reasons."""
    return [Quirk.HIDES_CALLS.step, *(f"load_function code={code}" for code in codes), Quirk.NONE.step]


@pytest.mark.parametrize("code", ["module", "library"])
def test_attributes_follow_the_original(lab, code):
    steps = [f"attribute attribute={DYNAMIC_SHARED} value=100000", "launch shared=100000"]
    for attribute in (CARVEOUT, CLUSTER_WIDTH, NON_PORTABLE_CLUSTERS, CLUSTER_POLICY):
        steps += [f"attribute attribute={attribute} value=1", "launch"]
    steps += [f"attribute attribute={DYNAMIC_SHARED} value=10", "launch shared=11"]
    lab.trace(code, *steps, "sync", errors=1)
    lab.assert_whole(5)


@pytest.mark.parametrize("stream", ["", "stream=1", "per_thread=1"])
def test_constants_are_copied_in_stream_order_and_globals_are_shared(lab, stream):
    launch = f"launch kernel=stateful {stream}"
    steps = [f"{launch} action=spin"]
    for value, name in enumerate(["scale", "offset", "scale"], start=10):
        steps += [f"constant name={name} value={value} {stream}", f"{launch} trips={value}"]
    streams = ["create_stream stream=1", "create_stream stream=2"]
    warm_up = ["launch", "sync"]
    result = lab.trace("module", *streams, *warm_up, *steps, "launch stream=2 action=release", "sync", "total")
    lab.assert_whole(6)
    assert f"total {1 + 10 + 11 + 12}\n" in result.stdout


@pytest.mark.parametrize("collect", ["counts", BOTH])
def test_a_launch_with_no_room_for_more_registers_is_still_traced(lab, collect):
    shapes = ["block=32", "block=1024", "block=128 grid=1056 cooperative=1", "block=64"]
    lab.trace("module", *(f"launch kernel=greedy {shape}" for shape in shapes), "sync", collect=collect)
    lab.assert_whole(4)
    assert lab.rows("SELECT registers FROM kernels") == [(64,)]
    assert lab.trips() == [1, 32, 4 * 1056, 2]


@pytest.mark.parametrize("tier", ["uniform", "spare", "spill"])
def test_each_tier_gives_a_twin(lab, tier):
    lab.trace("module", "launch trips=3", "sync", collect=BOTH, env={"GPUTRACE_TIER": tier})
    lab.assert_whole(1)
    assert lab.trips() == [3]


@pytest.mark.parametrize("code", ["module", "library"])
def test_a_handle_that_is_used_again_means_the_new_code(lab, code):
    """More rounds than the double has modules, so old twins must be unloaded."""
    rounds = [(f"{code} file={name}.cubin", "launch", "unload") for name in ["first", "second"] * 35]
    lab.trace(*(step for steps in rounds for step in steps), "sync")
    lab.assert_whole(70)
    first, second = lab.column("SELECT id FROM kernels ORDER BY 1")
    assert lab.column(KERNEL_IDS) == [first, second] * 35


@pytest.mark.parametrize(
    "loads",
    [
        ["module code=1", "module code=2 file=second.cubin"],
        ["library code=1", "library code=2 file=second.cubin"],
        ["library code=1", "library code=2 file=second.cubin", "get_module code=1", "get_module code=2"],
        ["library code=1", "library code=2 file=second.cubin", *load_unseen(1)],
    ],
    ids=["modules", "lazy libraries", "libraries' modules", "one loaded unseen"],
)
def test_kernels_of_one_name_in_two_modules_are_told_apart(lab, loads):
    lab.trace(*loads, "launch code=2", "launch code=1", "launch code=2", "sync")
    lab.assert_whole(3)
    second, first, again = lab.column(KERNEL_IDS)
    assert first != second == again


def test_kernels_that_cannot_be_told_apart_are_known_after_one_launch(lab):
    loads = ["library code=1", "library code=2 file=second.cubin", *load_unseen(1, 2)]
    lab.trace(*loads, *["launch code=1", "launch code=2"] * 2, "sync")
    lab.assert_outcome(["no_code", None, None, None], no_code=1)


@pytest.mark.parametrize("used", [1, 2])
def test_unloading_one_of_two_equal_modules_retires_its_twin(lab, used):
    loads = ["library code=1", "library code=2", *load_unseen(1, 2)]
    replace = [f"unload code={used}", f"library code={used} file=second.cubin"]
    lab.trace(*loads, f"launch code={used} times=2", *replace, f"launch code={used}", "sync")
    lab.assert_outcome(["no_code", None, None], no_code=1)


@pytest.mark.parametrize("code", ["module", "library"])
def test_an_unreadable_module_does_not_get_anothers_code(lab, code):
    lookalike = ["library code=1 file=second.cubin", *load_unseen(1)]
    lab.trace(*lookalike, Quirk.GARBLES_CUBINS.step, code, "launch", "sync")
    lab.assert_outcome(["no_code"], no_code=1)


def test_the_summary_names_a_kernel_that_recurses_once(lab):
    result = lab.trace("module", "launch", "launch kernel=recursive times=2", "sync")
    lab.assert_outcome([None] * 3, recursion=1)
    assert "recursive may recurse" in result.stderr


@pytest.mark.parametrize("options", [{"collect": "timeline"}, {"options": ["--kernel", "plain"]}])
def test_recursion_is_no_concern_in_a_kernel_that_is_left_alone(lab, options):
    lab.trace("module", "launch", "launch kernel=recursive", "sync", **options)
    assert lab.rows("SELECT count(*) FROM launches") == [(2,)]
    assert "recursion" not in lab.column("SELECT cause FROM diagnostics")
