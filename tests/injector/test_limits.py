"""At the size cap and at a full ring, every record is either stored or counted, and the sums go on."""

import shlex
import signal

import pytest
from daemon.harness import wait_until
from injector.lab import BOTH, TINY_RINGS, probes, samples

# 64 warps, each with a scattered access in every third trip, make far more than the cap.
FLOOD = "launch grid=2 block=1024 trips=300"
FLOOD_RECORDS = 64 * 300
CAP = ["--max-size", "64K"]
OUTCOMES = "SELECT records, records_lost, truncated FROM launches ORDER BY seq"
# Each gives the uplink a chunk to send, and so an occasion to hear of the cap.
NAPS = ["launch kernel=other action=nap", "sync"] * 2


def assert_truncated(lab):
    assert lab.column("SELECT state FROM sessions") == ["truncated"]
    assert lab.column("SELECT DISTINCT cause FROM diagnostics WHERE severity != 'info'") == ["size_cap"]


def trace_past_the_cap(lab, afterwards, collect=BOTH, before=(), options=()):
    """Returns the outcomes of the flood and of what came afterwards."""

    def await_cap():
        wait_until(lambda: lab.column("SELECT stored_bytes FROM sessions") >= [64 << 10])

    steps = [*before, "module", FLOOD, "sync", "pause", *NAPS, *afterwards]
    lab.trace_around(steps, await_cap, TINY_RINGS, ["--collect", collect, *CAP, *options])
    assert_truncated(lab)
    flood, _, _, *later = lab.rows(OUTCOMES)
    return [flood, *later]


def test_after_the_cap_lean_twins_make_no_records_and_the_sums_go_on(lab):
    capture = ["create_stream stream=1", "begin_capture stream=1", "launch stream=1 trips=9", "end_capture stream=1"]
    afterwards = ["launch trips=7", *capture, "launch_graph times=2", "sync"]
    first, *later = trace_past_the_cap(lab, afterwards, "counts,memory,accesses", probes(planted={19: 4}))
    assert first[0] > 0 and first[0] + first[1] == FLOOD_RECORDS
    assert lab.decoded("SELECT count(*) FROM accesses") == [(first[0],)]
    assert later == [(0, 0, 1)] * 3
    assert lab.trips() == [FLOOD_RECORDS, 1, 1, 7, 9, 9]
    runs = FLOOD_RECORDS + 25
    store = "SELECT launches, requests, sectors FROM memory_sites WHERE kernel_name = 'plain' AND space = 'global'"
    assert lab.rows(store) == [(4, runs, 8 * runs)]


def test_after_the_cap_warps_are_lost_and_threads_still_count(lab):
    *_, last = trace_past_the_cap(lab, ["launch grid=100 trips=7", "sync"], "accesses,warps")
    assert last == (0, 100 * 5, 1)
    of_last = "WHERE launch_id = (SELECT id FROM launches ORDER BY seq DESC)"
    assert lab.column(f"SELECT instructions FROM thread_counts {of_last}") == [100 * (n + 7) for n in range(32)]
    assert lab.rows(f"SELECT * FROM warps {of_last}") == []


def test_after_the_cap_a_probes_events_are_lost_and_its_counters_go_on(lab):
    (lab.folder / "tool.cu").write_text("""
        #include <gputrace/probe.cuh>
        GPUTRACE_COUNTER(stores);
        GPUTRACE_BEFORE("global store") { stores += 1; GPUTRACE_EMIT("store", 1, -1); }""")
    planted = probes(planted={0: 32})
    *_, last = trace_past_the_cap(lab, ["launch trips=200", "sync"], BOTH, planted, ["--probe", "tool.cu"])
    assert last == (0, 200 * 3, 1)
    counted = lab.column("SELECT value FROM probe_counters JOIN launches ON id = launch_id ORDER BY seq")
    assert counted == [32 * trips for trips in (FLOOD_RECORDS, 1, 1, 200)]


def test_while_no_lean_twin_can_be_loaded_the_full_one_counts(lab):
    """No module can be loaded during a capture."""
    capture = ["create_stream stream=1", "begin_capture stream=1"]
    afterwards = [*capture, "launch trips=500", "end_capture stream=1", "sync"]
    *_, last = trace_past_the_cap(lab, afterwards)
    assert last == (0, 500, 1)
    assert lab.trips() == [FLOOD_RECORDS, 1, 1, 500]


def test_if_the_lean_twin_fails_to_load_the_full_one_counts(lab):
    _, *later = trace_past_the_cap(lab, ["fail cuModuleLoadData", "launch trips=5 times=2", "sync"])
    assert later == [(0, 5, 1)] * 2
    assert lab.trips() == [FLOOD_RECORDS, 1, 1, 5, 5]


@pytest.mark.parametrize("ending", ["exit", "_exit"])
def test_a_program_may_end_as_the_cap_is_reached(lab, ending):
    lab.trace("module", *[FLOOD] * 3, "sync", f"exit by={ending}", collect=BOTH, options=CAP, env=TINY_RINGS)
    assert_truncated(lab)
    assert lab.trips() == [FLOOD_RECORDS] * 3
    for records, lost, truncated in lab.rows(OUTCOMES):
        assert records + lost in (0, FLOOD_RECORDS)
        assert truncated == (records < FLOOD_RECORDS)


def test_the_cap_holds_for_the_sessions_later_processes(lab):
    programs = [lab.command(["module", launch, "sync"]) for launch in (FLOOD, "launch trips=5")]
    script = "; ".join(shlex.join(map(str, program)) for program in programs)
    assert lab.user("run", "--collect", BOTH, *CAP, "sh", "-c", script).returncode == 0
    assert_truncated(lab)
    later = "SELECT records, truncated, warp_instructions FROM launches WHERE grid_x = 1"
    assert lab.rows(later) == [(0, 1, 5 + 5 * 8)]


def test_a_trace_below_its_cap_is_whole(lab):
    lab.trace("module", "launch trips=30", "sync", collect=BOTH, options=CAP)
    lab.assert_whole(1)
    assert lab.lanes(0) == samples(30)


def test_with_on_full_drop_a_kernel_does_not_wait_for_a_stopped_daemon(lab, daemons):
    service = daemons.service()
    lab.database = service.database
    steps = ["module", "launch trips=3", "sync", "pause", "launch grid=2 block=1024 trips=3000", "sync", "pause"]
    environment = {"GPUTRACE_ON_FULL": "drop", "GPUTRACE_STALL_MS": "3600000"}
    job = lab.start(steps, lab.injection(service.socket_path) | TINY_RINGS | environment)
    lab.await_pause(job)
    service.process.send_signal(signal.SIGSTOP)
    try:
        print(file=job.stdin, flush=True)
        lab.await_pause(job)
    finally:
        service.process.send_signal(signal.SIGCONT)
    assert lab.user.finish(job, "\n").returncode == 0
    wait_until(lambda: lab.column("SELECT state FROM sessions") != ["running"])

    first, (records, lost, truncated) = lab.rows(OUTCOMES)
    assert (first, records + lost, truncated) == ((3, 0, 0), 64 * 3000, 0)
    lab.assert_outcome([None, None], records_dropped=lost)
    assert "--on-full wait" in lab.column("SELECT message FROM diagnostics WHERE cause = 'records_dropped'")[0]
    assert lab.decoded("SELECT count(*) FROM accesses") == [(3 + records,)]
    assert lab.trips() == [3, 64 * 3000]
