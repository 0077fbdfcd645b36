"""Kernels that leave a probe no room keep their results, and are counted and traced as programs/crowded.cu implies."""

import re
import subprocess
from collections import Counter, defaultdict
from itertools import product

import pytest
from gpu_harness import EVERYTHING

FLAGS, UNIFORM_VALUES = 8, 60


def held_values(count, threads, i, start=0):
    words = [start + i + k * threads for k in range(count)]
    return [("load", word) for word in words + words[: i % 3]] + [("store", word) for word in words]


def resized(_, i):
    if i < 128:
        return held_values(16, 128, i, start=65536)
    steps = [k for trip in range(20) for k in range(trip % 3 + 1)]
    in_flight = [access for k in steps for access in (("load", i), ("store", 1024 + 384 * k + i))]
    return [("load", i), *in_flight, ("store", i)]


def every_uniform(block, i):
    words = [8192 * block + i + 64 * k for k in range(FLAGS)]
    stores = [("store", word) for k, word in enumerate(words) if i % (k + 2) == 0]
    return ([("load", word) for word in words] + stores) * 3


# Blocks, threads, and a thread's global accesses in order, as indices of words.
MODELS = {
    "every_register": (1, 256, lambda _, i: held_values(250, 256, i)),
    "full_block": (1, 1024, lambda _, i: held_values(59, 1024, i)),
    "resized": (1, 384, resized),
    "every_uniform": (3, 32, every_uniform),
}


def modelled(kernel):
    blocks, threads, accesses_of = MODELS[kernel]
    return {thread: accesses_of(*thread) for thread in product(range(blocks), range(threads))}


def traced(trace, kernel):
    [data] = re.findall(r"^data (\d+)", trace.process.stderr, re.MULTILINE)
    rows = trace.decoded(
        f"""SELECT block, 32 * warp + lane, kind, (address - {data}) / 4 FROM lane_accesses
            WHERE launch_id = (SELECT id FROM launches WHERE kernel_name = '{kernel}') AND space = 'global'
            ORDER BY block, warp, seq"""
    )
    threads = defaultdict(list)
    for block, thread, *access in rows:
        threads[block, thread].append(tuple(access))
    return threads


def assert_loads_are_counted(trace):
    """No load has a guard, so each that a thread executes is one that it makes."""
    loads = [sum(kind == "load" for each in modelled(kernel).values() for kind, _ in each) for kernel in MODELS]
    assert [threads for _, threads in trace.counts_of("LDG")] == loads
    assert trace.counts_of("IGMMA") == [(8 * 20, 256 * 20)]


def test_the_kernels_are_as_crowded_as_they_should_be(build_dir):
    command = ["cuobjdump", "-sass", "-res-usage", build_dir / "tests/gpu/crowded"]
    listing = subprocess.check_output(command, text=True)
    registers = dict(re.findall(r"Function (\w+):\s+REG:(\d+)", listing))
    assert (registers["every_register"], registers["full_block"]) == ("255", "64")
    code = {part.split()[0]: part for part in listing.split("Function : ")[1:]}
    assert re.search(r"USETMAXREG\.DEALLOC\S* 0x18", code["resized"])
    assert re.search(r"IGMMA((?!DEPBAR).)*LDG((?!DEPBAR).)*STG", code["resized"], re.DOTALL)
    names = set(re.findall(r"\b(U?[RP])(\d+)\b", code["every_uniform"]))
    files = Counter(file for file, _ in names)
    assert (files["P"], files["UP"]) == (7, 7) and files["UR"] >= 56
    high_words = re.findall(r"^ +/\* (0x\w+) \*/", code["every_uniform"], re.MULTILINE)
    assert {int(word, 16) >> bit & 7 for word in high_words for bit in (46, 49)} >= set(range(6)), "scoreboards"


@pytest.mark.gpu
def test_crowded_kernels_are_counted(lab):
    trace = lab.unchanged("crowded", *MODELS, collect="counts,memory")
    trace.assert_whole(allowed=["accesses_not_decoded"])
    assert_loads_are_counted(trace)


@pytest.mark.gpu
@pytest.mark.parametrize("tier", ["", "spill"])
@pytest.mark.parametrize(
    ("collect", "options"), [("counts,accesses", []), ("all", EVERYTHING)], ids=["accesses", "all"]
)
def test_crowded_kernels_are_traced(lab, collect, options, tier):
    trace = lab.unchanged("crowded", *MODELS, collect=collect, options=options, GPUTRACE_TIER=tier)
    trace.assert_whole(allowed=["accesses_not_decoded"])
    assert_loads_are_counted(trace)
    for kernel in MODELS:
        threads = traced(trace, kernel)
        wrong = [thread for thread, accesses in modelled(kernel).items() if threads[thread] != accesses]
        assert not wrong, f"{kernel}: {len(wrong)} threads, such as {wrong[0]}: {threads[wrong[0]][:6]}"
    assert trace.causes() == {"accesses_not_decoded": 8 * 20}, "only what IGMMA reads from shared memory"
    guarded = trace.decoded("SELECT block, count(*) FROM accesses WHERE kind = 'atomic' GROUP BY 1")
    assert guarded == [(block, 3 * sum(k % FLAGS != block for k in range(UNIFORM_VALUES))) for block in range(3)]
