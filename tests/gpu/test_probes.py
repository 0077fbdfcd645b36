"""Users' probes: the examples, and those in probes/, which strain the flattening of hooks and their changes."""

import json

import probe_models
import pytest
from gpu_harness import checksums, run
from probe_models import CASES, THREADS, Outcome, source_of

pytestmark = pytest.mark.gpu

SUITE = ["suite", "-r", "1", "-s", "6"]
VALUES = [f"value{number}" for number in range(8)]


def probed(lab, probe, *command, options=(), **more):
    return lab.trace(*command, options=["--probe", source_of(probe), *options], **more)


def events_of(trace):
    """Each is a block, and then as an Outcome has it. SQL quotes the values, since JSON has no infinity."""
    quoted = ", ".join(f"quote({name}) AS {name}" for name in VALUES)
    sql = f"SELECT block, 32 * warp + lane AS thread, opcode, name, {quoted} FROM probe_events"
    result = run([trace.gputrace, "query", "--db", trace.database, "--format", "json", sql])
    assert result.returncode == 0, result.stderr
    for row in json.loads(result.stdout):
        texts = [row[name] for name in VALUES if row[name] != "NULL"]
        values = [t.strip("'") if t[0] == "'" else int(t) if t.lstrip("-").isdigit() else float(t) for t in texts]
        yield row["block"], (row["thread"], row["opcode"], row["name"], values)


def outcomes_of(trace, blocks):
    """The blocks all do the same, so each has an equal share of the counters."""
    out_address, in_address, *output = map(int, trace.process.stdout.split())
    events = list(events_of(trace))
    sums = {
        (name, place): total for name, place, total in trace.rows("SELECT name, position, value FROM probe_counters")
    }
    assert {block for block, _ in events} <= set(blocks)
    counters = {key: total / len(blocks) for key, total in sums.items()}
    return [
        Outcome(out_address, in_address, output, [e for b, e in events if b == block], counters) for block in blocks
    ]


@pytest.mark.parametrize(("tier", "collect"), [("", "counts"), ("spill", "counts,memory,accesses,values")])
@pytest.mark.parametrize(("probe", "kernel", "check_report"), CASES, ids=[case[0] for case in CASES])
def test_a_probe_does_what_its_source_says(lab, probe, kernel, check_report, tier, collect):
    trace = probed(lab, probe, "probed", kernel, collect=collect, GPUTRACE_TIER=tier)
    trace.assert_whole()
    for outcome in outcomes_of(trace, blocks=[0, 1]):
        probe_models.check(probe, kernel, check_report, outcome)


def test_only_selected_blocks_report(lab):
    trace = probed(lab, "loops", "probed", "diverge", options=["--blocks", "1:2"])
    [outcome] = outcomes_of(trace, blocks=[1])
    probe_models.check("loops", "diverge", probe_models.check_loops, outcome)


def test_the_nan_finder_names_the_instruction_in_its_text(lab):
    rows = probed(lab, "find_nan", "probed", "poison").decoded(
        """SELECT DISTINCT i.opcode, substr(e.text, 1, 20) FROM probe_events e JOIN launches l ON l.id = e.launch_id
           JOIN instructions i ON i.kernel_id = l.kernel_id AND i.pc = e.pc ORDER BY e.pc"""
    )
    assert rows == [("FMUL", "FMUL made a NaN from"), ("DADD", "DADD made a NaN from")]


def test_threadhist_adds_up_to_the_launchs_instructions(lab):
    trace = probed(lab, "threadhist", "probed", "uneven")
    [(total, threads)] = trace.rows("SELECT sum(value), count(*) FROM probe_counters")
    assert [(total, threads)] == [(row[0], THREADS) for row in trace.rows("SELECT thread_instructions FROM launches")]
    assert trace.rows("SELECT position FROM probe_counters ORDER BY value DESC LIMIT 1") == [(37,)]


@pytest.mark.parametrize(("probe", "tier"), [("mov_replace", ""), ("mov_replace", "spill"), ("identity", "")])
def test_a_faithful_probe_leaves_every_checksum_unchanged(lab, probe, tier):
    trace = probed(lab, probe, *SUITE, GPUTRACE_TIER=tier)
    assert checksums(trace.process) == checksums(lab.untraced(*SUITE))
    trace.assert_whole(allowed=["instructions_not_probed"])
    if probe == "mov_replace":
        [(moved,)] = trace.rows("SELECT sum(value) FROM probe_counters")
        [(counted,)] = trace.rows("SELECT sum(thread_count) FROM opcode_counts WHERE opcode = 'MOV'")
        assert 0 < moved <= counted


def test_a_wrong_replacement_changes_a_checksum(lab):
    """In this kernel, the MOV of 0 starts the sum."""
    command = [*SUITE, "matmul_tiled", "saxpy"]
    expected = checksums(lab.untraced(*command))
    found = checksums(probed(lab, "wrong_mov", *command, options=["--kernel", "matmul_tiled"]).process)
    assert [name for name in expected if found[name] != expected[name]] == ["matmul_tiled"]
