"""A user's probe is linked into twins, and its names, counters and events reach SQL."""

import re

import pytest
from client.user import User
from injector.lab import STORE_PC, probes

COUNTING = """
#include <gputrace/probe.cuh>
GPUTRACE_COUNTER(stores);
GPUTRACE_COUNTERS(by_lane, 4);
GPUTRACE_BEFORE("global store") { stores += 1; by_lane[gputrace::lane()] += 1; }
"""
PRINTING = """
#include <gputrace/probe.cuh>
GPUTRACE_BEFORE("global store") { GPUTRACE_PRINT("trip %u has %d", gputrace::pc(), int(gputrace::lane())); }
"""
CROWDING = """
#include <gputrace/probe.cuh>
GPUTRACE_COUNTER(mixed);
GPUTRACE_BEFORE("global store")
{
    unsigned values[36], mix = gputrace::lane();
#pragma unroll
    for (unsigned &value : values)
        value = mix = mix * mix + 1;
#pragma unroll
    for (unsigned value : values)
        mix = mix * value ^ mix >> 3;
    mixed += mix;
}
"""
COUNTERS = "SELECT seq, name, position, value FROM probe_counters JOIN launches ON id = launch_id ORDER BY 1, 2, 3"


def format_id(text):
    """As probe.cuh gives it to the GPU."""
    hashed = 2
    for byte in text.encode():
        hashed = (hashed ^ byte) * 0x01000193 % 2**32
    return (hashed ^ hashed >> 15) & 0x7FFFFFFF


def probe_option(lab, source):
    (lab.folder / "tool.cu").write_text(source)
    return ["--probe", "tool.cu"]


def test_counters_are_summed_for_each_launch_between_the_others(lab):
    """They follow 20 counters of memory and 2 of a guard, and those of the threads come next."""
    launches = ["launch trips=3", "launch grid=200 trips=2"]
    steps = [*probes(planted={22: 32, 23: 1, 26: -29}), "module", *launches, "sync"]
    lab.trace(*steps, collect="memory,warps", options=["--guards", *probe_option(lab, COUNTING)])
    lab.assert_whole(2)
    assert lab.rows(COUNTERS) == [
        row
        for seq, runs in enumerate([3, 400])
        for row in [(seq, "by_lane", 0, runs), (seq, "by_lane", 3, -29 * runs), (seq, "stores", 0, 32 * runs)]
    ]
    assert lab.column("SELECT instructions FROM thread_counts WHERE thread = 1 ORDER BY 1") == [4, 600]


def test_a_probe_that_only_counts_needs_no_rings_and_no_collector(lab):
    steps = ["fail cuMemHostRegister_v2", *probes(planted={0: 5}), "module", "launch", "sync"]
    lab.trace(*steps, collect=None, options=probe_option(lab, COUNTING))
    lab.assert_whole(1)
    assert lab.rows(COUNTERS) == [(0, "stores", 0, 5)]
    assert lab.rows("SELECT warp_instructions, records FROM launches") == [(None, None)]


def test_events_are_named_and_formatted(lab):
    steps = [*probes(event=format_id("trip %u has %d")), "module", "launch grid=2 trips=3", "sync"]
    lab.trace(*steps, collect=None, options=probe_option(lab, PRINTING))
    lab.assert_whole(1)
    assert lab.decoded("SELECT block, lane, pc, opcode, text FROM probe_events ORDER BY block, seq, lane") == [
        (block, lane, STORE_PC, "STG", f"trip {trip} has {-(lane**2)}")
        for block in range(2)
        for trip in range(3)
        for lane in (1, 2)
    ]


@pytest.mark.parametrize(
    ("image", "phrase"),
    [("", "gputrace run --probe"), ("gone.cubin", "gone.cubin: No such file"), ("first.cubin", "no hook")],
)
def test_without_the_launcher_a_probe_is_refused_and_the_program_runs(lab, image, phrase):
    steps = ["module", "launch", "sync"]
    variables = {"GPUTRACE_PROBE": "tool.cu", "GPUTRACE_PROBE_IMAGE": image}
    result = User.finish(lab.start(steps, lab.injection(lab.folder / "none.sock") | variables))
    lab.assert_unchanged(result, steps)
    assert re.fullmatch(rf"gputrace: process \d+ runs untraced: .*{phrase}.*\n", result.stderr)


def test_a_twin_made_for_a_small_grid_is_not_given_to_one_that_fills_the_gpu(lab):
    steps = [*probes(), "module", "launch", "launch grid=264 block=1024", "sync"]
    lab.trace(*steps, options=probe_option(lab, CROWDING), env={"GPUTRACE_TIER": "spill"})
    assert lab.column("SELECT skip_reason FROM launches ORDER BY seq") == [None, "no_registers"]


def test_a_launch_with_too_little_room_does_not_rule_out_a_later_one_with_more(lab):
    full = "launch grid=264 block=1024"
    steps = [*probes(), "module", full, "launch", full, "launch", "sync"]
    lab.trace(*steps, options=probe_option(lab, CROWDING), env={"GPUTRACE_TIER": "spill"})
    assert lab.column("SELECT skip_reason FROM launches ORDER BY seq") == ["no_registers", None] * 2
