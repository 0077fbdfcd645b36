"""PyTorch, JAX, CuPy and NVIDIA's libraries keep their results, and every launch of theirs is instrumented."""

import sys
from pathlib import Path

import pytest
from gpu_harness import BLIND_SPOTS, MODELS, digests, need

pytestmark = pytest.mark.gpu

PROGRAMS = Path(__file__).parent / "programs"
SKIPS = "SELECT skip_reason, count(*) FROM launches WHERE skip_reason != 'not_selected' GROUP BY 1"


def assert_unchanged_and_covered(lab, command, expected):
    counted = lab.trace(sys.executable, *command, collect="counts,memory")
    print(counted.process.stdout, counted.process.stderr[-900:])
    assert digests(counted.process) == expected
    counted.assert_whole(allowed=BLIND_SPOTS)
    streamed = lab.trace(sys.executable, *command, collect="accesses", options=["--launches", "1"])
    print(streamed.process.stderr[-900:])
    assert digests(streamed.process) == expected
    assert streamed.rows(SKIPS) == []
    assert set(streamed.causes()) <= set(BLIND_SPOTS)
    return counted


@pytest.mark.parametrize("model", ["transformer", "resnet", "compiled", "graph"])
def test_a_model_keeps_its_digest_and_shows_every_launch(lab, model, monkeypatch):
    need("torch")
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(lab.folder / "inductor"))
    if model == "compiled":
        lab.untraced(sys.executable, MODELS, model)  # Later runs find the kernels that this one has tuned.
    *expected, launches = digests(lab.untraced(sys.executable, PROGRAMS / "profiled.py", MODELS, model))
    counted = assert_unchanged_and_covered(lab, [MODELS, model], expected)
    assert counted.rows("SELECT count(warp_instructions) FROM launches") == [(int(launches),)]


@pytest.mark.parametrize(("case", "module"), [("jax", "jax"), ("cupy", "cupy"), ("libraries", "cupy")])
def test_another_framework_keeps_its_digests(lab, case, module):
    need(module)
    command = [PROGRAMS / "frameworks.py", case]
    assert_unchanged_and_covered(lab, command, digests(lab.untraced(sys.executable, *command)))


def test_the_models_counts_equal_nsight_computes(lab):
    need("torch")
    command = [sys.executable, MODELS, "transformer", "resnet"]
    first_of_each = ["--kernel-id", ":::1", "--kernel-name-base", "mangled", "--print-kernel-base", "mangled"]
    header, *rows = lab.profile([*first_of_each, "--metrics", "smsp__inst_executed.sum"], *command)
    expected = {}
    for row in rows:
        expected.setdefault(row[header.index("Kernel Name")], int(row[header.index("Metric Value")].replace(",", "")))
    # SYNCS waits on a barrier in memory, and NANOSLEEP between polls.
    launches = lab.trace(*command).rows(
        """SELECT mangled_name, warp_instructions, min(seq) FROM launches JOIN kernels ON kernels.id = kernel_id
           WHERE kernel_id NOT IN (SELECT kernel_id FROM instructions WHERE opcode IN ('SYNCS', 'NANOSLEEP'))
           GROUP BY 1"""
    )
    print(len(launches), "kernels of", len(expected), "do not spin")
    assert len(launches) >= 20
    assert [(name[:80], count, expected[name]) for name, count, _ in launches if count != expected[name]] == []


def test_a_torchrun_job_with_workers_nccl_and_a_profiler(lab):
    need("torch")
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", PROGRAMS / "distributed.py"]
    expected, trace = lab.untraced(*command), lab.trace(*command)
    print(trace.process.stderr[-2500:])
    assert digests(trace.process) == digests(expected) != []
    assert trace.rows("SELECT state FROM sessions") == [("complete",)]
    assert set(trace.causes()) == {"nccl", "cupti_conflict"}
    assert "gputrace holds CUPTI" in trace.process.stderr
    counted_in_and_after_the_profiler = """
        SELECT rank, count(warp_instructions) FROM launches JOIN processes ON processes.id = process_id
        WHERE kernel_name LIKE '%cos_kernel%' OR kernel_name LIKE '%sin_kernel%' GROUP BY 1"""
    assert trace.rows(counted_in_and_after_the_profiler) == [(0, 2), (1, 2)]
