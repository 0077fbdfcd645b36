"""The kernels of random_kernels.py keep their results, and have Nsight Compute's counts, however they are traced.

With GPUTRACE_TEST_FULL=1 there are 500, which `ninja -C build/test tests/gpu/random_full` builds.
Give them the GPU alone: on a shared one, those that recurse can go wrong even untraced, as docs/tracing.md says.
"""

import os

import pytest
from gpu_harness import EVERYTHING, TIERS, Lab
from test_memory_sites import THREADS, by_launch, source_pages

pytestmark = pytest.mark.gpu

PROGRAM, KERNELS = ("random_full", 500) if os.environ.get("GPUTRACE_TEST_FULL") == "1" else ("random", 20)
COLLECTORS = ["memory", "accesses", "instructions", "values", "warps", "positions"]
# The opcodes with which a total can depend on time, as docs/tracing.md says.
UNSTEADY = {"warp_instructions": {"YIELD", "BMOV", "ENDCOLLECTIVE"}, "thread_instructions": {"ENDCOLLECTIVE"}}
PATCHED_METRICS = {
    "thread_instructions": "smsp__sass_thread_inst_executed.sum",
    "warp_instructions": "smsp__sass_inst_executed.sum",
}
# A source page takes many passes.
PAGES = 16


def differences(found, expected, exempt=()):
    """By seed."""
    assert len(expected) == KERNELS > len(exempt)
    pairs = enumerate(zip(found, expected, strict=True))
    return {seed: pair for seed, pair in pairs if pair[0] != pair[1] and seed not in exempt}


def traced(lab, collect, tier):
    options = EVERYTHING * (collect == "all")
    trace = lab.trace(PROGRAM, collect=collect, options=options, GPUTRACE_TIER=tier, GPUTRACE_SYMBOLS="none")
    trace.assert_whole(allowed=["instructions_not_probed"])
    return trace


def totals(trace, column):
    return [total for (total,) in trace.rows(f"SELECT {column} FROM launches ORDER BY seq")]


@pytest.fixture(scope="module")
def shared_lab(bundle_dir, build_dir, tmp_path_factory):
    return Lab(bundle_dir, build_dir / "tests" / "gpu", tmp_path_factory.mktemp("random"))


@pytest.fixture(scope="module")
def checksums(shared_lab):
    return shared_lab.untraced(PROGRAM).stdout.splitlines()


@pytest.fixture(scope="module")
def counted(shared_lab):
    return traced(shared_lab, "counts", "")


@pytest.fixture(scope="module")
def unsteady_seeds(counted):
    rows = counted.rows("SELECT DISTINCT seq, opcode FROM launches JOIN instructions USING (kernel_id)")
    return {column: {seed for seed, opcode in rows if opcode in opcodes} for column, opcodes in UNSTEADY.items()}


def test_thread_counts_equal_nsight_computes_source_page(lab, counted):
    pages = source_pages(lab, [PROGRAM], "-c", str(PAGES))
    expected = [{pc: int(row[THREADS]) for pc, row in page.items() if int(row[THREADS])} for page in pages]
    launches = by_launch(counted, "launch_counts", "pc, thread_count")[:PAGES]
    assert [{pc: threads for pc, threads in launch if threads} for launch in launches] == expected


def test_totals_equal_those_of_nsight_computes_own_patches(lab, counted, unsteady_seeds):
    header, *rows = lab.profile(["--metrics", ",".join(PATCHED_METRICS.values())], PROGRAM)
    name, value = header.index("Metric Name"), header.index("Metric Value")
    for column, metric in PATCHED_METRICS.items():
        expected = [int(row[value].replace(",", "")) for row in rows if row[name] == metric]
        assert differences(totals(counted, column), expected, unsteady_seeds[column]) == {}, column


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("collect", ["counts", *(f"counts,{each}" for each in COLLECTORS), "all"])
def test_no_collector_or_tier_changes_a_result_or_a_count(lab, checksums, counted, unsteady_seeds, collect, tier):
    trace = traced(lab, collect, tier)
    assert differences(trace.process.stdout.splitlines(), checksums) == {}
    for column, exempt in unsteady_seeds.items():
        assert differences(totals(trace, column), totals(counted, column), exempt) == {}, column
