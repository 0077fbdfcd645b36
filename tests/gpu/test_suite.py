"""The benchmark's workloads, held against their untraced results and against Nsight Compute."""

import pytest
from gpu_harness import TIERS, checksums

pytestmark = pytest.mark.gpu

WORKLOADS = 11
SPINNING = ["cublas_bf16"]
EXACT = [
    *["saxpy", "transpose_naive", "transpose_tiled", "matmul_tiled", "gather", "collatz", "reduce", "histogram"],
    "cublas_fp32",
]


@pytest.mark.parametrize(
    ("collect", "tier", "shift"),
    [
        ("counts,memory", "", 0),
        ("accesses", "", 3),
        ("counts,memory,accesses", "spill", 6),
        *[("counts", t, 3) for t in TIERS],
    ],
)
def test_every_workload_is_instrumented_and_unchanged(lab, collect, tier, shift):
    arguments = ["suite", "-r", "1", "-s", str(shift)]
    expected = checksums(lab.untraced(*arguments))
    trace = lab.trace(*arguments, collect=collect, GPUTRACE_TIER=tier)
    assert len(expected) == WORKLOADS
    assert checksums(trace.process) == expected
    trace.assert_whole(allowed=["accesses_not_decoded"])


@pytest.mark.parametrize(("names", "tolerance"), [(EXACT, 0), (SPINNING, 0.003)], ids=["exact", "spinning"])
def test_totals_equal_nsight_computes(lab, names, tolerance):
    arguments = ["suite", "-r", "1", *names]
    expected = lab.profiled_totals(*arguments)
    counted = [row[0] for row in lab.trace(*arguments).rows("SELECT warp_instructions FROM launches ORDER BY seq")]
    print("ours", counted, "\nncu ", expected)
    assert len(expected) >= 2 * len(names)
    assert counted == pytest.approx(expected, rel=tolerance, abs=0)


@pytest.mark.parametrize("name", ["collatz", "transpose_tiled", "cublas_fp32"])
def test_each_instruction_equals_the_source_page(lab, name):
    arguments = ["suite", "-r", "1", "-s", "3", name]
    page = lab.profile(["--section", "SourceCounters", "--page", "source", "-c", "1"], *arguments)
    header = next(row for row in page if row[0] == "Address")
    rows = [dict(zip(header, row, strict=False)) for row in page if row[0].startswith("0x")]
    base = int(rows[0]["Address"], 16)
    expected = {int(row["Address"], 16) - base: int(row["Instructions Executed"]) for row in rows}
    counted = lab.trace(*arguments).decoded(
        "SELECT pc, warp_count FROM launch_counts WHERE launch_id = (SELECT id FROM launches WHERE seq = 0)"
    )
    assert {pc: count for pc, count in counted if count} == {pc: count for pc, count in expected.items() if count}
