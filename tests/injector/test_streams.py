"""The records of every stream reach their tables, as double/twin_records.c makes them."""

import pytest
from injector.lab import STORE_PC, TINY_RINGS, probes, samples

WARPS = [(block, warp) for block in range(3) for warp in range(2)]
OF_LAUNCH = "WHERE launch_id = (SELECT id FROM launches WHERE seq = {})"


def path(trips):
    """The kernel `plain` has 5 instructions in its first counting block, and 8 in its second."""
    return [*range(0, 0x50, 16), *list(range(0x50, 0xD0, 16)) * trips]


def values(trips):
    sources = [(trip, "R5", 0, lane, trip + lane**2) for trip in range(trips) for lane in range(32)]
    return sorted(sources + [(trip, "UR4", 1, lane, trip) for trip in range(trips) for lane in range(0, 32, 2)])


def assert_streams(lab, seq, trips):
    def rows(columns, table, order):
        return lab.decoded(f"SELECT {columns} FROM {table} {OF_LAUNCH.format(seq)} ORDER BY {order}")

    assert lab.lanes(seq) == samples(trips, blocks=3, warps=2)
    assert rows("block, warp, pc", "instruction_trace", "1, 2, seq") == [(*w, pc) for w in WARPS for pc in path(trips)]
    assert rows("block, warp, pc, seq, register, is_destination, lane, value", "register_values", "1, 2, 4, 5, 7") == [
        (*warp, STORE_PC, *row) for warp in WARPS for row in values(trips)
    ]
    assert rows("block, warp, sm, end_ns - start_ns, instructions", "warps", "1, 2") == [
        (block, warp, block, 1000 * trips, 10 * trips + warp) for block, warp in WARPS
    ]


@pytest.mark.parametrize("options", [[], ["--timestamps"]])
def test_all_streams_of_overlapping_launches_pass_through_tiny_rings(lab, options):
    streams = [f"create_stream stream={n}" for n in (1, 2, 3)]
    launches = [f"launch stream={n} grid=3 block=64 trips={10 + n}" for n in (1, 2, 3)]
    lab.trace(*probes(), "module", *streams, *launches, "sync", collect="all", options=options, env=TINY_RINGS)
    lab.assert_whole(3)
    for seq in range(3):
        assert_streams(lab, seq, trips=11 + seq)
    assert lab.rows("SELECT DISTINCT records_lost, truncated FROM launches") == [(0, 0)]
    traced = lab.decoded("SELECT count(*) FROM instruction_trace GROUP BY launch_id ORDER BY 1")
    assert traced == lab.rows("SELECT warp_instructions FROM launches ORDER BY 1")
    assert lab.decoded("SELECT DISTINCT time_ns NOT NULL FROM accesses") == [(len(options),)]


@pytest.mark.parametrize(
    ("collect", "table"),
    [("instructions", "instruction_trace"), ("values", "register_values"), ("warps", "warps"), ("positions", None)],
)
def test_a_collector_fills_no_other_collectors_table(lab, collect, table):
    lab.trace("module", "launch", "sync", collect=collect)
    lab.assert_whole(1)
    tables = ["accesses", "instruction_trace", "register_values", "warps", "launch_counts", "launch_memory"]
    filled = " UNION ".join(f"SELECT '{name}' FROM {name}" for name in tables)
    assert lab.decoded(filled) == ([(table,)] if table else [])


def test_stamps_count_from_the_start_of_their_launch(lab):
    """The second launch has several stripes, which note different starts."""
    launches = ["launch grid=3 block=64 trips=2", "launch grid=100 block=64 trips=2"]
    lab.trace("module", *launches, "sync", collect="accesses,instructions,values,warps", options=["--timestamps"])
    lab.assert_whole(2)
    since_start = "FROM {} AS t JOIN launches AS l ON l.id = launch_id WHERE block = 2 ORDER BY 1, 2, 3"
    for table in ["accesses", "instruction_trace", "register_values"]:
        stamps = lab.decoded(f"SELECT DISTINCT l.seq, warp, time_ns - start_ns, sm {since_start.format(table)}")
        assert stamps == [(seq, warp, 1000 * trip + warp, 2) for seq in (0, 1) for warp in (0, 1) for trip in (0, 1)]
    starts = lab.rows(f"SELECT seq, warp, t.start_ns - l.start_ns {since_start.format('warps')}")
    assert starts == [(seq, warp, warp) for seq in (0, 1) for warp in (0, 1)]


def test_warps_that_a_fault_stopped_have_no_end(lab):
    lab.trace("module", "launch block=40 action=fault", "sync", collect="warps", errors=1)
    lab.assert_outcome([None], state="crashed", gpu_fault=1, results_lost=1)
    assert lab.rows("SELECT warp, end_ns, instructions FROM warps ORDER BY 1") == [(0, None, None), (1, None, None)]
    assert lab.rows("SELECT * FROM thread_counts") == []
