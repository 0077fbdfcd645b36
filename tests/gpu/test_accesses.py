"""`lane_accesses` against a model of programs/accesses.cu: each thread's accesses, in order."""

from collections import defaultdict
from itertools import product

import pytest

pytestmark = pytest.mark.gpu

TINY_RING = {"GPUTRACE_RINGS": 1, "GPUTRACE_RING_BYTES": 2048}
TINY_RING_CELLS = 128


def mix(x):
    x = (x ^ x >> 16) * 0x7FEB352D % 2**32
    return x ^ x >> 15


def load(word, space="global"):
    return (space, "load", 4, 4 * word)


def store(word, space="global"):
    return (space, "store", 4, 4 * word)


def atomic(word):
    return ("global", "atomic", 4, 4 * word)


def over(blocks, threads, accesses_of):
    """`accesses_of` takes a thread's index in the grid."""
    every = {(b, t): accesses_of(b * threads + t) for b, t in product(range(blocks), range(threads))}
    return {thread: accesses for thread, accesses in every.items() if accesses}


def tiles(i):
    block, thread = divmod(i, 80)
    x, y, z = block % 2 * 8 + thread % 8, block // 2 % 3 * 10 + thread // 8, block // 6
    return [load(y * 100 + x), store(20000 + z * 20000 + x * 100 - y)]


def widths(i):
    return [("global", "store", width, width * (i + 1000 * (width > 1))) for width in (1, 2, 8, 16)]


def spaces(i):
    anywhere = [[load(i)], [load(i, "shared")], [load(1000), load(i % 8, "local")]][i % 3]
    return [store(i, "shared"), store(i % 8, "local"), *anywhere, store(100 + i)]


def diverged(i):
    accesses = []
    for trip in range(400 + i % 7):
        if mix(i + trip) & 1:
            accesses += [store(mix(i * trip + k) % 30000) for k in range(i % 2 + 1)]
        else:
            accesses += [load(40000 + i + trip), store(30000 + i)]
    return accesses


MODELS = {
    "guarded": (3, 50, lambda i: [store(i)] * (i % 3 != 0) + [store(i + 1024)] * (i == 77)),
    "backwards": (3, 50, lambda i: [load(5000 - 3 * i), store(4999 - 3 * i)]),
    "tiles": (12, 80, tiles),
    "scattered": (5, 70, lambda i: [load(30000 + mix(i + 1) % 30000), atomic(mix(i) % 30000)] * (i % 5 != 0)),
    "widths": (2, 40, widths),
    "spaces": (1, 64, spaces),
    "crowded": (1, 1024, lambda i: [access(k * 1024 + i) for access in (load, store) for k in range(56)]),
}


def traced_accesses(trace, kernel, condition="true"):
    """Global addresses are from the program's buffer, and the others from the lowest in their space."""
    rows = trace.decoded(
        f"""SELECT block, 32 * warp + lane, space, kind, width, address FROM lane_accesses
            WHERE launch_id = (SELECT id FROM launches WHERE kernel_name = '{kernel}') AND {condition}
            ORDER BY block, warp, seq"""
    )
    bases = {space: min((row[5] for row in rows if row[2] == space), default=0) for space in ("shared", "local")}
    bases["global"] = int(trace.process.stdout.split()[1])
    threads = defaultdict(list)
    for block, thread, space, kind, width, address in rows:
        threads[block, thread].append((space, kind, width, address - bases[space]))
    return threads


def assert_same(traced, expected):
    assert traced.keys() == expected.keys()
    for thread, accesses in expected.items():
        assert traced[thread] == accesses, thread


@pytest.mark.parametrize("tier", ["", "spill"])
def test_every_address_equals_the_model(lab, tier):
    trace = lab.trace("accesses", *MODELS, collect="accesses", GPUTRACE_TIER=tier)
    trace.assert_whole()
    for kernel, model in MODELS.items():
        print(kernel)
        assert_same(traced_accesses(trace, kernel), over(*model))


@pytest.mark.parametrize("tier", ["", "spill"])
def test_diverged_warps_lose_nothing_in_a_tiny_ring(lab, tier):
    trace = lab.trace("accesses", "diverged", collect="accesses", GPUTRACE_TIER=tier, **TINY_RING)
    trace.assert_whole()
    expected = over(8, 128, diverged)
    assert_same(traced_accesses(trace, "diverged"), expected)
    random_stores = sum(address < 4 * 30000 for accesses in expected.values() for *_, address in accesses)
    assert random_stores / TINY_RING_CELLS > 2000, "each such address takes a cell, so the ring wraps this often"


@pytest.mark.parametrize("tier", ["", "spill"])
def test_a_lock_within_a_warp_loses_nothing_in_a_tiny_ring(lab, tier):
    trace = lab.trace("accesses", "locked", collect="accesses", GPUTRACE_TIER=tier, **TINY_RING)
    trace.assert_whole()
    _, total, attempts, _ = (line.split()[1:] for line in trace.process.stdout.splitlines())
    assert total == [str(64 * 400)]
    atomics = "SELECT address, count(*) FROM lane_accesses WHERE kind = 'atomic' GROUP BY warp, lane, address"
    data = int(trace.process.stdout.split()[1])
    assert trace.decoded(atomics) == [(data, int(count) + 400) for count in attempts]
    expected = over(1, 64, lambda thread: [load(1), store(1)] * 400 + [store(2 + thread)])
    assert_same(traced_accesses(trace, "locked", "kind != 'atomic'"), expected)
    [(records,)] = trace.rows("SELECT records FROM launches")
    assert 2 * records / TINY_RING_CELLS > 2000, "a record takes two cells or more"


def test_warps_drop_records_while_the_reader_is_stopped_and_count_them(lab):
    trace = lab.trace("accesses", "stopped", collect="accesses", GPUTRACE_STALL_MS=500, **TINY_RING)
    assert trace.process.stdout.split()[-1] == lab.untraced("accesses", "stopped").stdout.split()[-1]
    (kept, lost), after = trace.rows("SELECT records, records_lost FROM launches ORDER BY seq")
    assert lost > 0
    assert (after, trace.causes()) == ((kept + lost, 0), {"records_dropped": lost})
