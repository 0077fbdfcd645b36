"""--seq, --blocks and --pc measure what they name, and nothing else."""

import pytest
from injector.lab import BOTH, STORE_PC, probes, samples


@pytest.mark.parametrize(
    ("options", "traced"),
    [
        (["--seq", "3:7"], [3, 4, 5, 6]),
        (["--seq", "0"], [0]),
        (["--seq", "5:", "--skip", "1", "--launches", "1"], [6]),
        (["--seq", "100:"], []),
    ],
)
def test_seq_numbers_direct_launches_and_graphs_nodes_alike(lab, options, traced):
    nodes = [f"launch stream=1 trips={trips}" for trips in (2, 3, 4)]
    capture = ["create_stream stream=1", "begin_capture stream=1", *nodes, "end_capture stream=1"]
    refused = "launch shared=100000"
    steps = ["module", *capture, "launch trips=1", refused, "launch_graph times=2", "launch trips=5", "sync"]
    lab.trace(*steps, collect=BOTH, options=options, errors=1)
    lab.assert_outcome([None if seq in traced else "not_selected" for seq in range(8)])
    assert lab.column("SELECT seq FROM launches ORDER BY 1") == list(range(8))
    expected = [[1, 2, 3, 4, 2, 3, 4, 5][seq] for seq in traced]
    assert lab.trips() == lab.column("SELECT records FROM launches WHERE instrumented ORDER BY seq") == expected


def test_other_blocks_count_nowhere_and_spare_the_next_slot(lab):
    grids = [300, 4, 3, 300]
    launches = [f"launch grid={blocks} block=64 trips=3" for blocks in grids]
    lab.trace(*probes(planted={19: 1}), "module", *launches, "sync", collect="all", options=["--blocks", "2:200"])
    lab.assert_whole(len(grids))
    selected = [198, 2, 1, 198]
    assert lab.stores() == [(6 * blocks, 192 * blocks) for blocks in selected]
    sectors = lab.decoded("SELECT sectors FROM launch_memory WHERE space = 'global' ORDER BY launch_id")
    assert sorted(sectors) == sorted((5 * 6 * blocks,) for blocks in selected)
    by_launch = "JOIN launches ON id = launch_id {} GROUP BY seq ORDER BY seq"
    assert lab.column(f"SELECT instructions FROM thread_counts {by_launch.format('AND thread = 0')}") == [
        3 * blocks for blocks in selected
    ]
    assert lab.rows(f"SELECT min(block), count(*) FROM warps {by_launch.format('')}") == [(2, 2 * n) for n in selected]
    assert lab.lanes(1) == [row for row in samples(3, blocks=4, warps=2) if row[0] >= 2]


@pytest.mark.parametrize("blocks", ["5:", f"{2**32}:"])
def test_a_grid_without_a_selected_block_is_not_instrumented(lab, blocks):
    lab.trace("module", "launch grid=5", "sync", collect=BOTH, options=["--blocks", blocks])
    lab.assert_outcome(["not_selected"])
    assert lab.rows("SELECT warp_instructions, records FROM launches") == [(None, None)]


def test_a_grid_of_more_blocks_than_can_be_numbered_is_skipped(lab):
    lab.trace("module", "launch grid=65537,256,256", "sync", options=["--blocks", ":1"])
    lab.assert_outcome(["grid_too_large"], grid_too_large=1)


def test_pc_cuts_counting_blocks_and_leaves_out_the_rest(lab):
    """The second block is cut in three. The sites that remain are a load of a constant, and the store."""
    steps = [*probes(counting_blocks=4, planted={9: 2}), "module", "launch trips=3", "sync"]
    lab.trace(*steps, collect="counts,memory,instructions", options=["--pc", "0x70:0xc0", "--guards"])
    lab.assert_whole(1)
    pcs = range(0x70, 0xC0, 16)
    assert lab.rows("SELECT pc, warp_count FROM instruction_counts ORDER BY 1") == [(pc, 3) for pc in pcs]
    assert lab.rows("SELECT warp_instructions, enabled_warp_instructions FROM launches") == [(15, 15)]
    assert lab.rows("SELECT pc, requests, sectors FROM memory_sites ORDER BY 1") == [(0x70, 3, None), (STORE_PC, 3, 18)]
    assert lab.decoded("SELECT pc FROM instruction_trace ORDER BY seq") == [(pc,) for pc in pcs] * 3


def test_pc_past_the_end_of_a_kernel_measures_nothing(lab):
    lab.trace("module", "launch trips=3", "sync", collect="counts,memory,accesses", options=["--pc", "0x10000:"])
    lab.assert_whole(1)
    assert lab.rows("SELECT records FROM launches") == [(0,)]
    assert lab.rows("SELECT pc FROM instruction_counts UNION SELECT pc FROM memory_sites") == []
