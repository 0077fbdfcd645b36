"""What probes must report of programs/probed_kernels.cu, whether a GPU ran them or the tests' model of one."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

THREADS, WORDS, KEY = 64, 128, 0x1234
INPUT = [7 * i + 3 for i in range(WORDS)]
STAYING = [i for i in range(THREADS) if i % 8 != 7]
FOLDERS = [Path(__file__).parents[2] / "examples" / "probes", Path(__file__).parent / "probes"]


def source_of(probe):
    return next(path for folder in FOLDERS if (path := folder / f"{probe}.cu").exists())


@dataclass
class Outcome:
    """Of one thread block. An event is its thread, opcode, name and values, of which a NaN is "NaN"."""

    out_address: int
    in_address: int
    output: list
    events: list
    counters: dict

    def values_of(self, name):
        return sorted(((thread, *values) for thread, _, text, values in self.events if text.startswith(name)), key=str)


def in_order(rows):
    return sorted(rows, key=str)


def diverge_store(i):
    """The word that a thread writes, and its value."""
    value = INPUT[i]
    if i % 3:
        return i + THREADS, value ^ 0x55
    for _ in range(i % 4):
        value = value * 5 + 1
    return i, value


def uneven_rounds(i):
    return 40 if i == 37 else 2


def uneven_store(i):
    value = INPUT[i]
    for turn in range(uneven_rounds(i)):
        value = (value * 3 + turn) % 2**32
    return i, value


STORES = {
    "diverge": dict(map(diverge_store, STAYING)),
    "uneven": dict(map(uneven_store, range(THREADS))),
    "poison": {5: 1, 40: 1},
    "compare": {i: INPUT[i] + KEY if INPUT[i] > 100 else 7 for i in range(THREADS)},
}


def check_output(outcome, stores):
    assert outcome.output == [stores.get(word, 0) for word in range(WORDS)]


def check_mem_printf(outcome):
    loads = [(i, "LDG", 4, outcome.in_address + 4 * i) for i in STAYING]
    stores = [(i, "STG", 4, outcome.out_address + 4 * diverge_store(i)[0]) for i in STAYING]
    assert outcome.values_of("%s of") == in_order(loads + stores)


def check_find_nan(outcome):
    found = [(thread, opcode, {*values[1:3]}) for thread, opcode, _, values in sorted(outcome.events)]
    assert found == [(5, "FMUL", {0, math.inf}), (40, "DADD", {math.inf, -math.inf})]


def check_threadhist(outcome):
    work = [outcome.counters.get(("instructions", i), 0) for i in range(1024)]
    usual, extra_rounds = work[0], uneven_rounds(37) - uneven_rounds(0)
    assert work[:37] + work[38:] == [usual] * (THREADS - 1) + [0] * (1024 - THREADS)
    assert work[37] > 5 * usual > 0 and (work[37] - usual) % extra_rounds == 0


def check_mov_replace(outcome):
    assert outcome.counters["moves", 0] >= THREADS - 1


def collatz(n):
    return [] if n == 1 else [n, *collatz(3 * n + 1 if n & 1 else n // 2)]


def check_loops(outcome):
    paths = {i: collatz(diverge_store(i)[1] % 13 + 1) for i in STAYING}
    assert [row[:2] for row in outcome.values_of("five")] == in_order(
        (i, p.index(5)) for i, p in paths.items() if 5 in p
    )
    for i, step, lanes in outcome.values_of("five"):
        others = [i // 32 * 32 + lane for lane in range(32) if lanes >> lane & 1]
        assert i in others and {paths[other][step] for other in others} == {5}
    rows = outcome.values_of("%u")
    assert sorted(row[0] for row in rows) == STAYING
    for i, steps, share, lanes, odd, first, are_all_short, negated in rows:
        others = [i // 32 * 32 + lane for lane in range(32) if lanes >> lane & 1]
        assert (steps, negated, are_all_short) == (len(paths[i]), -len(paths[i]), 1) and i in others
        assert math.isclose(share, (steps + 1) / (i % 4) if i % 4 else math.inf, rel_tol=1e-6)
        assert odd == sum(1 << other % 32 for other in others if len(paths[other]) % 2)
        assert first == len(paths[others[0]])
    ended = Counter(("ended", min(i, 9)) for i in range(THREADS))
    assert outcome.counters == {("started", 0): THREADS} | {key: count << 32 for key, count in ended.items()}


def crowded_rounds(i):
    value = total = INPUT[i]
    for turn in range(value % 4):
        total = total + 1 if value % 3 else total * 3
        total = total ^ 9 if value % 5 else total + 5
        total = total * 5 if value > 90 else total + 7
        total = total + 11 if value < 300 else total ^ 6
        total = total * 7 if value % 7 > 2 else total + 2
        total = (total + 13 if value % 11 > 4 else total ^ 3) % 2**32
        yield i, turn, total, int(value % 11 > 4)


def check_crowded(outcome):
    assert outcome.values_of("round") == in_order(row for i in STAYING for row in crowded_rounds(i))


def check_operands(outcome):
    """The SEL chooses between the sum and 7."""
    rows = [(i, 2, *[(4, INPUT[i] + KEY), (4, 7), (0, 0)][i % 32 % 3], 4) for i in range(THREADS)]
    assert outcome.values_of("source") == in_order(rows)
    assert outcome.counters == {("sum", 0): sum(7 + 1 for i in range(THREADS) if i % 32 % 3 < 2)}


def changed_store(i):
    value = INPUT[i] + 50 * (i % 2)
    return value + 0x4321 if (value > 100) != (i < 40) else 7


# A probe, the kernel that it looks at, and what it must report besides leaving the output right.
CASES = [
    ("mem_printf", "diverge", check_mem_printf),
    ("find_nan", "poison", check_find_nan),
    ("threadhist", "uneven", check_threadhist),
    ("mov_replace", "poison", check_mov_replace),
    ("loops", "diverge", check_loops),
    ("crowded", "diverge", check_crowded),
    ("operands", "compare", check_operands),
    ("identity", "poison", None),
    ("changes", "compare", None),
]


def check(probe, kernel, check_report, outcome):
    check_output(outcome, {i: changed_store(i) for i in range(THREADS)} if probe == "changes" else STORES[kernel])
    if check_report:
        check_report(outcome)
