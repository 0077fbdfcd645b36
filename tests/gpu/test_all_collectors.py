"""Every collector at once changes no program. The harness holds the collectors against each other."""

import sys

import pytest
from gpu_harness import BLIND_SPOTS, EVERYTHING, MODELS, checksums, digests, need

pytestmark = pytest.mark.gpu

SKIPS = "SELECT kernel_name, skip_reason FROM launches WHERE NOT instrumented OR warp_instructions IS NULL"


def assert_truncated(trace):
    assert trace.rows("SELECT state FROM sessions") == [("truncated",)]
    assert trace.rows(SKIPS) == []
    assert set(trace.causes()) <= {*BLIND_SPOTS, "size_cap"}
    assert trace.coverage.compared["thread_counts"], "aggregates go on"


@pytest.mark.parametrize("tier", ["", "spill"])
def test_the_suite_keeps_its_checksums_past_the_cap(lab, tier):
    arguments = ["suite", "-r", "1", "-s", "3"]
    trace = lab.trace(*arguments, collect="all", options=[*EVERYTHING, "--max-size", "8M"], GPUTRACE_TIER=tier)
    assert checksums(trace.process) == checksums(lab.untraced(*arguments))
    assert_truncated(trace)


@pytest.mark.parametrize("tier", ["", "spill"])
def test_every_kernel_of_the_suite_streams_everything(lab, tier):
    arguments = ["suite", "-r", "1", "-s", "9"]
    options = [*EVERYTHING, "--launches", "1", "--blocks", "0"]
    trace = lab.trace(*arguments, collect="all", options=options, GPUTRACE_TIER=tier)
    assert checksums(trace.process) == checksums(lab.untraced(*arguments))
    assert trace.rows("SELECT DISTINCT skip_reason FROM launches WHERE NOT instrumented") == [("not_selected",)]
    assert set(trace.causes()) <= set(BLIND_SPOTS)
    assert all(trace.coverage.compared.values()), trace.coverage


@pytest.mark.parametrize("model", ["transformer", "resnet", "compiled", "graph"])
def test_a_model_keeps_its_digest_past_the_cap(lab, model, monkeypatch):
    need("torch")
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(lab.folder / "inductor"))
    command = [sys.executable, MODELS, model]
    if model == "compiled":
        lab.untraced(*command)  # Later runs find the kernels that this one has tuned.
    trace = lab.trace(*command, collect="all", options=[*EVERYTHING, "--max-size", "8M"])
    print(trace.process.stdout, trace.process.stderr[-900:])
    assert digests(trace.process) == digests(lab.untraced(*command))
    assert_truncated(trace)
