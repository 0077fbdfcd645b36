"""The checker of the GPU tests passes a consistent trace, and fails on each planted disagreement. It needs no GPU."""

from dataclasses import replace

import pytest
from agreement import assert_agrees
from daemon.access_model import Access, record
from daemon.fixtures import daemon, daemons, encode_chunk, folder  # noqa: F401
from gpu_harness import Trace

from daemon import messages as m

COLLECT = "timeline,counts,memory,accesses,instructions,values,warps"
ALL, TWO = range(32), (4, 5)
# One warp runs the kernel of messages.py, and two of its lanes take the loop again.
ENTRIES = [(0, ALL), (16, ALL), (48, ALL), (16, TWO), (48, TWO), (80, ALL)]
RUNS = [(pc + step, lanes) for pc, lanes in ENTRIES for step in ([0, 16] if pc in (16, 48) else [0])]


def plain(pc, lanes, part=None, value=0, stamp=None):
    return record(0, 0, pc, dict.fromkeys(lanes, value), part, stamp)


def warp_records(instructions=10, leaving=ALL):
    parts = [(ALL, 0), ([4], instructions), (leaving, 0)]
    return [plain(0, lanes, part, value, (part, 3)) for part, (lanes, value) in enumerate(parts)]


LOADS = [Access(0, 0, 16, {lane: 4096 + 4 * lane for lane in lanes}) for lanes in (ALL, TWO)]
STREAMS = {
    m.ACCESSES: LOADS,
    m.BLOCKS: [plain(*entry) for entry in ENTRIES],
    m.VALUES: [plain(*run, part) for run in RUNS for part in (0, 1)],
    m.WARPS: warp_records(),
}
FIELDS = {
    "counts": m.counts((1, 32), (2, 34), (2, 34), (1, 32)),
    "thread_instructions": [10 if lane in TWO else 6 for lane in ALL],
    **m.memory((2, 34, 136, 5, 5)),
}


@pytest.fixture
def traced(build_dir, daemon, encode_chunk):  # noqa: F811
    def traced(*launches, collect=COLLECT, **code):
        """Each launch is what differs from the consistent one: streams by their kind, and fields by their name."""
        sent = [m.kernel(code=m.code(memory_sites=[m.memory_site(16)], **code))]
        for seq, changes in enumerate(launches):
            streams = {kind: changes.get(kind, records) for kind, records in STREAMS.items()}
            fields = FIELDS | {name: value for name, value in changes.items() if name not in STREAMS}
            produced = sum(map(len, streams.values())) + fields.get("records_lost", 0)
            chunks = [m.chunk(seq, encode_chunk(records), kind=kind) for kind, records in streams.items() if records]
            sent += [m.announce(seq), *chunks, m.launch(seq, records_produced=produced, **fields)]
        daemon.trace(*sent, collect=collect)
        return Trace(None, build_dir / "client" / "gputrace", daemon.database)

    return traced


def test_a_consistent_trace_passes_every_comparison(traced):
    assert list(assert_agrees(traced({}, {})).compared.values()) == [2] * 7


@pytest.mark.parametrize(
    ("changes", "culprit"),
    [
        ({m.BLOCKS: STREAMS[m.BLOCKS][:-1]}, "instruction_trace"),
        ({m.BLOCKS: []}, "instruction_trace"),
        ({m.BLOCKS: [plain(0, range(31)), *STREAMS[m.BLOCKS][1:]]}, "instruction_trace"),
        ({m.VALUES: STREAMS[m.VALUES][1:]}, "register_values"),
        ({m.VALUES: [plain(0, range(16), 0), plain(0, range(16, 32), 0), *STREAMS[m.VALUES][1:]]}, "register_values"),
        ({m.ACCESSES: LOADS[:1]}, "lane_accesses"),
        ({m.ACCESSES: [LOADS[0], replace(LOADS[1], width=2)]}, "lane_accesses"),
        ({m.ACCESSES: [*LOADS, replace(LOADS[1], space="shared")]}, "lane_accesses"),
        (m.memory((2, 33, 136, 5, 5)), "lane_accesses"),
        (m.memory((2, 34, 136, 6, 5)), "sector_accesses"),
        ({"records_lost": 1} | m.memory((3, 34, 136, 5, 5)), "launch_memory and launch_counts"),
        ({m.WARPS: warp_records(instructions=9)}, "warps and launches"),
        ({m.WARPS: warp_records(leaving=range(31))}, "warps and launches"),
        ({"grid_y": 2}, "warps that ended"),
        ({"thread_instructions": [6] * 32}, "thread_counts"),
    ],
)
def test_a_planted_disagreement_fails(traced, changes, culprit):
    trace = traced({}, changes)
    with pytest.raises(AssertionError, match=f"^{culprit}"):
        assert_agrees(trace)


def test_totals_that_are_not_the_launches_sum_fail(traced, daemon):  # noqa: F811
    trace = traced({}, {})
    daemon.query("UPDATE stored_site_totals SET ideal_cost = ideal_cost + 1")
    with pytest.raises(AssertionError, match=r"^launch_memory and memory_sites"):
        assert_agrees(trace)


def test_launches_that_lack_records_have_only_their_sums_compared(traced):
    lacking = {m.BLOCKS: [], m.WARPS: []}
    compared = assert_agrees(traced({}, lacking | {"records_lost": 9}, lacking | {"truncated": True})).compared
    assert (compared["instruction_trace"], compared["warps"], compared["thread_counts"]) == (1, 1, 3)


def test_only_the_sessions_collectors_are_compared(traced):
    compared = assert_agrees(traced({m.BLOCKS: [], m.WARPS: []}, collect="timeline,counts,values")).compared
    assert +compared == {"register_values": 1}


def test_a_collective_region_has_no_values(traced):
    code = {"opcode_names": ["WARPSYNC", "SHFL", "ENDCOLLECTIVE", "MOV"], "opcodes": [0, 1, 2, 3, 3, 3]}
    outside = [plain(pc, lanes, 0) for pc, lanes in RUNS if pc not in (16, 32)]
    assert assert_agrees(traced({m.VALUES: outside}, **code)).compared["register_values"] == 1


def test_no_more_is_decoded_than_is_allowed(traced):
    rows_of_one = 32 * sum(map(len, STREAMS.values())) + len(RUNS)
    coverage = assert_agrees(traced({}, {}, {m.BLOCKS: STREAMS[m.BLOCKS] * 2}), most_rows=2 * rows_of_one)
    assert "of 3 measured launches: instruction_trace 2," in str(coverage)
