"""The streams, `warps`, `positions` and the selections, against models of programs/records.cu."""

import os
import re
import sqlite3
import subprocess
import time
from collections import Counter, defaultdict
from contextlib import suppress
from functools import cache
from itertools import product

import pytest
import sass_model
from agreement import assert_agrees, assert_equal
from gpu_harness import TIMEOUT_S, Trace

EVERYTHING = "counts,memory,accesses,instructions,values,warps,positions"
TINY_RING = {"GPUTRACE_RINGS": 1, "GPUTRACE_RING_BYTES": 2048}
WORD = 2**32
# From records.cu.
RESULTS, HEAVY_THREAD, NAP_NS = 1024, 37, 2_000_000
SHAPES = {"arithmetic": (2, 48), "uneven": (3, 70)}
THREADS, ROUNDS = 90, 3
# Stamps and a launch's own times come from two clocks.
CLOCK_SLACK_NS = 100_000


def datum(index):
    return index * 2654435761 % WORD


@cache
def code_of(program, kernel):
    return sass_model.parse(subprocess.check_output(["cuobjdump", "-sass", "-fun", kernel, program], text=True))


def simulate(program, kernel, data=1 << 40):
    """Each thread's steps, by block and thread, and the memory that they leave."""
    memory = {data + 4 * index: datum(index) for index in range(RESULTS)}
    # The stack's top and the descriptor of global memory are the driver's.
    constants = {0x28: None, 0x208: None, 0x20C: None}
    constants |= {0x210: data % WORD, 0x214: data // WORD, 0x218: THREADS, 0x21C: ROUNDS}
    threads = {}
    for block, thread in product(*map(range, SHAPES[kernel])):
        inputs = {f"c[0x0][{offset:#x}]": value for offset, value in constants.items()}
        inputs |= {"SR_CTAID.X": block, "SR_TID.X": thread}
        threads[block, thread] = sass_model.Thread(inputs, memory).run(code_of(program, kernel))
    return threads, memory


def printed(trace, word):
    return [int(number) for number in re.search(rf"^{word} (.*)", trace.process.stderr, re.MULTILINE)[1].split()]


def test_the_model_computes_what_the_source_says(build_dir):
    expected = {4 * index: datum(index) for index in range(RESULTS)}
    for i in range(THREADS):
        x, salt = datum(i), ROUNDS
        for _ in range(ROUNDS):
            x, salt = ((x ^ salt) * 3 + (x >> 7)) % WORD, salt * 5 + (1 if salt > 9 else ROUNDS)
        if x & 4:
            expected[4 * (RESULTS + 128 + i)] = i
        for _ in range(i & 3):
            x = (x + datum(x & 255)) % WORD
        expected[4 * (RESULTS + i)] = x
    # Addresses carry into their high halves.
    data = 7 * WORD - 512
    _, memory = simulate(build_dir / "tests/gpu/records", "arithmetic", data)
    assert {address - data: value for address, value in memory.items()} == expected


def test_the_modelled_kernels_have_what_they_are_for(build_dir):
    threads, _ = simulate(build_dir / "tests/gpu/records", "arithmetic")
    steps = [step for steps in threads.values() for step in steps]
    for operands in ([step.sources for step in steps], [step.destinations for step in steps]):
        assert {name.rstrip("0123456789") for names in operands for name in names} == {"R", "UR", "P", "UP"}
    assert {step.guard[1] for step in steps if step.opcode == "STG" and step.guard} == {0, 1}
    threads, _ = simulate(build_dir / "tests/gpu/records", "uneven")
    assert len(threads[0, HEAVY_THREAD]) > 50 * len(threads[0, 0])


def traced_steps(trace):
    rows = trace.decoded(
        """SELECT block, 32 * warp + lane, seq, pc, opcode, register, is_guard, is_destination, value
           FROM register_values ORDER BY 1, 2, 3, part"""
    )
    threads = defaultdict(dict)
    for block, thread, seq, pc, opcode, register, is_guard, is_destination, value in rows:
        step = threads[block, thread].setdefault(seq, sass_model.Step(pc, opcode))
        if is_guard:
            step.guard = (register, value)
        elif register:
            (step.destinations if is_destination else step.sources)[register] = value
    return {thread: list(steps.values()) for thread, steps in threads.items()}


def forget_unknowns(traced, modelled):
    for got, wanted in ((traced.sources, modelled.sources), (traced.destinations, modelled.destinations)):
        got.update({register: None for register in got if wanted.get(register, 0) is None})


def assert_values_equal(trace, threads):
    traced = traced_steps(trace)
    assert traced.keys() == threads.keys()
    for thread, steps in threads.items():
        for got, wanted in zip(traced[thread], steps, strict=False):
            forget_unknowns(got, wanted)
            assert got == wanted, f"thread {thread}: {got} against the model's {wanted}"
        assert len(traced[thread]) == len(steps), thread


def assert_paths_equal(trace, threads):
    rows = trace.decoded("SELECT block, warp, seq, pc, opcode, mask FROM instruction_trace ORDER BY 1, 2, 3")
    paths, masks, seqs = defaultdict(list), defaultdict(list), defaultdict(list)
    for block, warp, seq, pc, opcode, mask in rows:
        seqs[block, warp].append(seq)
        # Only at a BSYNC do lanes arrive in groups whose order is the scheduler's.
        masks[block, warp, pc] += [mask] * (opcode != "BSYNC")
        for lane in range(32):
            paths[block, 32 * warp + lane] += [(pc, opcode)] * (mask >> lane & 1)
    assert all(numbers == list(range(len(numbers))) for numbers in seqs.values())
    for thread, steps in threads.items():
        assert paths.pop(thread) == [(step.pc, step.opcode) for step in steps], thread
    assert not any(paths.values()), "lanes that the launch does not have"

    together = Counter()
    for (block, thread), steps in threads.items():
        for pc, runs in Counter(step.pc for step in steps if step.opcode != "BSYNC").items():
            together.update({(block, thread // 32, pc, run): 1 << thread % 32 for run in range(runs)})
    traced = {(*place, run): mask for place, runs in masks.items() for run, mask in enumerate(runs)}
    assert_equal("masks and the model's, by (block, warp, pc, run),", traced, together)


@pytest.mark.gpu
@pytest.mark.parametrize(("tier", "collect"), [("spare", "values"), ("spill", "values"), ("", EVERYTHING)])
def test_register_values_equal_the_model(lab, tier, collect):
    trace = lab.unchanged("records", "arithmetic", collect=collect, GPUTRACE_TIER=tier)
    trace.assert_whole()
    assert_values_equal(trace, simulate(lab.programs / "records", "arithmetic", *printed(trace, "data"))[0])


@pytest.mark.gpu
@pytest.mark.parametrize("tier", ["", "spill"])
def test_diverged_warps_take_the_models_paths(lab, tier):
    trace = lab.unchanged("records", "arithmetic", collect="counts,instructions", GPUTRACE_TIER=tier, **TINY_RING)
    trace.assert_whole()
    assert_paths_equal(trace, simulate(lab.programs / "records", "arithmetic")[0])


@pytest.mark.gpu
@pytest.mark.parametrize("tier", ["", "spill"])
def test_thread_counts_show_a_planted_imbalance(lab, tier):
    trace = lab.unchanged("records", "uneven", collect="counts,warps", GPUTRACE_TIER=tier)
    trace.assert_whole()
    expected = Counter()
    for (_, thread), steps in simulate(lab.programs / "records", "uneven")[0].items():
        expected[thread] += len(steps)
    counts = dict(trace.rows("SELECT thread, instructions FROM thread_counts"))
    assert_equal("thread_counts and the model's", counts, expected)
    busiest = trace.rows("SELECT warp FROM warps ORDER BY instructions DESC LIMIT 3")
    assert busiest == [(HEAVY_THREAD // 32,)] * 3


@pytest.mark.gpu
def test_warps_have_their_sm_times_and_counts(lab):
    trace = lab.trace("records", "staggered", collect="counts,instructions,warps")
    trace.assert_whole()
    [(launch_start, launch_end)] = trace.rows("SELECT start_ns, end_ns FROM launches")
    warps = trace.rows(
        f"SELECT block, warp, sm, start_ns - {launch_start}, end_ns - {launch_start} FROM warps ORDER BY 1, 2"
    )
    sms = printed(trace, "sms")
    assert [row[:3] for row in warps] == [(block, warp, sms[block]) for block, warp in product(range(4), range(3))]
    for block, warp, _, start, end in warps:
        assert -CLOCK_SLACK_NS <= start <= end - warp * NAP_NS, (block, warp, start, end)
        assert end <= launch_end - launch_start + CLOCK_SLACK_NS, (block, warp, end, launch_end - launch_start)
        assert warp == 0 or end > warps[3 * block + warp - 1][4], "each warp has its own end"
    assert trace.rows("SELECT block, warp, instructions FROM warps ORDER BY 1, 2") == trace.decoded(
        "SELECT block, warp, count(*) FROM instruction_trace GROUP BY 1, 2"
    )


def wait_for_positions(trace):
    sql = "SELECT block, warp, mask, pc, finished FROM positions JOIN launches ON id = launch_id ORDER BY 1, 2"
    deadline = time.monotonic() + 20
    while trace.process.poll() is None and time.monotonic() < deadline:
        # The tables come a moment after the file.
        with suppress(sqlite3.OperationalError):
            if trace.database.exists() and (rows := trace.rows(sql)):
                return rows
        time.sleep(0.1)
    return []


@pytest.mark.gpu
@pytest.mark.parametrize("case", ["stuck_in_sync", "stuck_in_copy", "stuck_in_free"])
def test_positions_show_while_a_kernel_hangs_and_not_after(lab, case):
    gputrace, database = lab.bundle / "bin" / "gputrace", lab.folder / "stuck.db"
    command = [gputrace, "run", "--db", database, "--collect", "positions", lab.programs / "records", case]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = os.environ | {"GPUTRACE_SOCKET": str(lab.folder / "none.sock")}
    trace = Trace(subprocess.Popen(command, env=environment, text=True, **pipes), gputrace, database)
    try:
        rows = wait_for_positions(trace)
    finally:
        _, errors = trace.process.communicate(timeout=TIMEOUT_S)
    assert trace.process.returncode == 0, errors
    starts = dict(trace.rows("SELECT opcode, bb_pc FROM instructions"))
    waits = [(1, starts["NANOSLEEP"]), (2, starts["BAR"])]
    assert rows == [(block, warp, WORD - 1, pc, 0) for block in range(2) for warp, pc in waits], errors
    assert trace.rows("SELECT * FROM positions") == []
    trace.assert_whole()


@pytest.mark.gpu
def test_timestamps_order_two_warps_across_a_barrier(lab):
    trace = lab.unchanged("records", "handover", collect="accesses,instructions,values", options=["--timestamps"])
    trace.assert_whole()
    [(start, end)] = trace.rows("SELECT start_ns, end_ns FROM launches")
    for table in ("accesses", "instruction_trace", "register_values"):
        [(sms, first, last, steps_back)] = trace.decoded(
            f"""SELECT count(DISTINCT sm), min(time_ns), max(time_ns), sum(time_ns < earlier)
                FROM (SELECT sm, time_ns, lag(time_ns) OVER (PARTITION BY warp ORDER BY seq, time_ns) AS earlier
                      FROM {table})"""
        )
        assert (sms, steps_back) == (1, 0), table
        assert start - CLOCK_SLACK_NS <= first <= last <= end + CLOCK_SLACK_NS, table
    [(began,)] = trace.decoded("SELECT min(time_ns) FROM instruction_trace WHERE warp = 1")
    store, load = trace.decoded("SELECT warp, kind, time_ns FROM accesses WHERE space = 'shared' ORDER BY time_ns")
    assert (store[:2], load[:2]) == ((1, "store"), (0, "load"))
    assert store[2] - began >= NAP_NS
    loaded = trace.decoded("SELECT value FROM register_values WHERE opcode = 'LDS' AND is_destination ORDER BY lane")
    assert loaded == [(datum(32 + lane),) for lane in range(32)]


def tallies(trace, **conditions):
    """How much each table holds of what meets those conditions whose columns it has."""
    tables = {
        "accesses": ("launch, block, pc, space", "count(*)"),
        "instruction_trace": ("launch, block, pc", "count(*)"),
        "register_values": ("launch, block, pc", "count(*)"),
        "launch_counts": ("launch, pc", "sum(thread_count)"),
        "launch_memory": ("launch, pc, space", "sum(bytes)"),
        "warps": ("launch, block", "count(*)"),
        "thread_counts": ("launch", "count(*)"),
    }
    selects = []
    for table, (columns, amount) in tables.items():
        tests = [f"{column} {test}" for column, test in conditions.items() if column in columns.split(", ")]
        selects.append(
            f"""SELECT '{table}', json_array({columns}), {amount}
                FROM (SELECT id, seq AS launch FROM launches) JOIN {table} ON launch_id = id
                WHERE {" AND ".join(["true", *tests])} GROUP BY 2 HAVING {amount}"""
        )
    return {(table, key): amount for table, key, amount in trace.decoded(" UNION ALL ".join(selects))}


@pytest.mark.gpu
def test_each_selection_restricts_every_collector(lab):
    def traced(*options):
        trace = lab.trace("records", *["scatter"] * 3, collect=EVERYTHING, options=options)
        assert trace.process.returncode == 0, trace.process.stderr
        assert all(assert_agrees(trace).compared.values()), options
        return trace

    whole = traced()
    assert {table for table, _ in tallies(whole)} >= {"accesses", "instruction_trace", "register_values", "warps"}
    # Both ends lie within the loop's basic block.
    pcs = dict(whole.rows("SELECT opcode, pc FROM instructions"))
    first, end = pcs["BREV"] + 16, pcs["LDG"] + 16
    for options, expected in {
        ("--seq", "1:2"): tallies(whole, launch="= 1"),
        ("--pc", f"{first}:{end}"): tallies(whole, pc=f"BETWEEN {first} AND {end - 1}"),
        ("--space", "shared"): tallies(whole, space="= 'shared'"),
        # Each of the four blocks does the same.
        ("--blocks", "1:3"): {
            key: amount // 2 if key[0] in ("launch_counts", "launch_memory") else amount
            for key, amount in tallies(whole, block="IN (1, 2)").items()
        },
    }.items():
        trace = traced(*options)
        assert trace.process.stdout == whole.process.stdout, options
        assert_equal(f"with {options}, the tables and what is left of the whole", tallies(trace), expected)


@pytest.mark.gpu
def test_at_the_size_cap_streams_stop_and_sums_go_on(lab):
    trace = lab.unchanged("records", "flood", collect="counts,memory,accesses,warps", options=["--max-size", "1M"])
    [(state, stored_bytes)] = trace.rows("SELECT state, stored_bytes FROM sessions")
    assert state == "truncated"
    assert 2**19 < stored_bytes < 2**21
    trips = 128 * 200
    assert trace.counts_of("BREV") == [(trips, 32 * trips)] * 4
    loads = "SELECT launches, requests, bytes FROM memory_sites WHERE space = 'global' AND kind = 'load'"
    assert trace.rows(loads) == [(4, 4 * trips, 4 * 128 * trips)]
    launches = trace.rows("SELECT records, records_lost, truncated FROM launches ORDER BY seq")
    assert all(lost or truncated for _, lost, truncated in launches), launches
    assert launches[0][0] > 0 and (launches[-1][0] or 0, launches[-1][2]) == (0, 1), launches
    assert assert_agrees(trace).compared["thread_counts"] == 4


@pytest.mark.gpu
def test_what_a_full_ring_drops_is_counted(lab):
    def traced(on_full):
        options = {"collect": "counts,accesses,instructions,values", "options": ["--on-full", on_full]}
        return lab.trace("records", "dense", **options, **TINY_RING)

    waited, dropped = traced("wait"), traced("drop")
    waited.assert_whole()
    assert dropped.process.stdout == waited.process.stdout
    [(kept, lost)] = dropped.rows("SELECT records, records_lost FROM launches")
    assert kept > 0 and lost > 0
    assert waited.rows("SELECT records, records_lost FROM launches") == [(kept + lost, 0)]
    assert dropped.causes() == {"records_dropped": lost}
    assert dropped.counts_of("BREV") == waited.counts_of("BREV") == [(32 * 50, 1024 * 50)]
    headless = "SELECT block, warp, seq FROM register_values GROUP BY 1, 2, 3 HAVING min(part) OR min(pc) < max(pc)"
    assert dropped.decoded(f"{headless} LIMIT 3") == []
