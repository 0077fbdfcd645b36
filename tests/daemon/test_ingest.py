"""Messages in, and a query, give these rows."""

import os
import pwd
import signal

import pytest

from daemon import messages as m

LOSSES = "SELECT launch_id, severity, cause, count FROM diagnostics"
RECORDS = "SELECT finished, records, records_lost FROM launches ORDER BY seq"


def test_a_session_and_its_process_are_stored(daemon):
    launcher = daemon.start_session(command="./app 'a b'", job_id="77", selection="--skip 2")
    assert daemon.query("SELECT state, end_ns, exit_status FROM sessions") == [("running", None, None)]
    daemon.start_process(launcher, rank=0).end_process()
    launcher.end_session(exit_status=3)

    assert daemon.query("SELECT id, command, host, user, job_id, collect, selection FROM sessions") == [
        (1, "./app 'a b'", "node1", pwd.getpwuid(os.getuid()).pw_name, "77", "timeline,counts", "--skip 2")
    ]
    assert daemon.query("SELECT start_ns, end_ns, exit_status, signal, state FROM sessions") == [
        (1000, 9000, 3, None, "complete")
    ]
    assert daemon.query("SELECT id, session_id, host, pid, command, rank, exit_ns FROM processes") == [
        (1, 1, "node1", 42, "./app", 0, 8000)
    ]
    assert daemon.query(LOSSES) == []


@pytest.mark.parametrize(
    ("number", "state"), [(signal.SIGSEGV, "crashed"), (signal.SIGKILL, "crashed"), (signal.SIGINT, "interrupted")]
)
def test_the_state_says_how_the_program_died(daemon, number, state):
    launcher = daemon.start_session()
    daemon.start_process(launcher).close()
    launcher.end_session(exit_status=128 + number, signal=number)
    assert daemon.query("SELECT state, exit_status, signal FROM sessions") == [(state, 128 + number, number)]


@pytest.mark.parametrize(
    ("cause", "ending", "state"),
    [
        ("gpu_fault", {}, "crashed"),
        ("gpu_fault", {"exit_status": 130, "signal": signal.SIGINT}, "interrupted"),
        ("gpu_unreadable", {}, "complete"),
    ],
)
def test_a_gpu_fault_is_a_crash_even_if_the_program_exits(daemon, cause, ending, state):
    launcher = daemon.start_session()
    process = daemon.start_process(launcher)
    process.send(m.diagnostic(severity=m.ERROR, cause=cause))
    process.end_process()
    daemon.trace()
    launcher.end_session(**ending)
    assert daemon.query("SELECT state FROM sessions ORDER BY id") == [(state,), ("complete",)]


def test_each_run_adds_a_session(daemon):
    daemon.trace(command="first")
    daemon.trace(command="second")
    assert daemon.query("SELECT count(DISTINCT uuid) FROM sessions") == [(2,)]
    assert daemon.query("SELECT id, command FROM last_session") == [(2, "second")]


def test_a_process_can_be_its_own_launcher(daemon):
    process = daemon.connect()
    process.send(m.HELLO, m.session_start(), m.process_start(), m.kernel(), m.launch(0), m.PROCESS_END)
    process.close()
    daemon.wait_for("SELECT state, end_ns, exit_status, launch_count FROM sessions", [("complete", 8000, None, 1)])


def test_a_launch_keeps_every_field(daemon):
    times = {"queued_ns": 2**60, "start_ns": 2**60 + 5, "end_ns": 2**60 + 30}
    shape = {"grid_x": 2**31, "grid_y": 2, "grid_z": 3, "block_x": 4, "block_y": 5, "block_z": 6}
    fields = times | shape | {"stream": 7, "graph_id": 9, "shared_bytes": 0}
    daemon.trace(m.device(id=4), m.kernel(id=8), m.launch(11, kernel_id=8, device_id=4, **fields))
    assert daemon.query(f"SELECT {', '.join(fields)} FROM launches") == [tuple(fields.values())]
    assert daemon.query(
        "SELECT seq, kernel_name, duration_ns, d.name, uuid, arch FROM launches JOIN devices AS d ON d.id = device_id"
    ) == [(11, "saxpy", 25, "H100", "GPU-1", "sm_90")]


def test_what_was_not_measured_is_null(daemon):
    daemon.trace(
        m.kernel(code=None, code_hash=None, arch=None, registers=None),
        m.launch(0, instrumented=False, skip_reason="context_busy"),
    )
    assert daemon.query("SELECT instrumented, skip_reason FROM launches") == [(0, "context_busy")]
    unmeasured = (
        "device_id, stream, graph_id, graph_launch, graph_node, range_id, shared_bytes, queued_ns, start_ns, end_ns, "
        "duration_ns, records, records_lost, warp_instructions, thread_instructions"
    )
    assert set(*daemon.query(f"SELECT {unmeasured} FROM launches")) == {None}
    assert set(*daemon.query("SELECT code_hash, arch, registers, instruction_count FROM kernels")) == {None}
    assert daemon.query("SELECT processes.rank, job_id FROM processes, sessions") == [(None, None)]
    assert daemon.query("SELECT * FROM instruction_counts") == []


def test_a_kernel_is_stored_with_its_instructions_and_graph(daemon):
    daemon.trace(m.kernel())
    assert daemon.query(
        "SELECT id, name, mangled_name, code_hash, arch, registers, instruction_count FROM kernels"
    ) == [(1, "saxpy", "_Z5saxpy", "c0de", "sm_90", 16, 6)]
    assert daemon.query("SELECT pc, bb_pc, opcode FROM instructions ORDER BY pc") == [
        (0, 0, "MOV"),
        (16, 16, "LDG"),
        (32, 16, "BAR"),
        (48, 16, "MOV"),
        (64, 16, "BRA"),
        (80, 80, "EXIT"),
    ]
    assert daemon.query("SELECT pc, length, loop_depth FROM basic_blocks") == [(0, 1, 0), (16, 4, 1), (80, 1, 0)]
    assert daemon.query("SELECT from_pc, to_pc FROM bb_edges") == [(0, 16), (16, 16), (16, 80)]


def test_a_kernel_is_its_code(daemon):
    daemon.trace(m.device(), m.kernel(), m.launch(0))
    daemon.trace(m.device(), m.kernel(code_hash="other"), m.kernel(id=1), m.launch(0), m.launch(1, kernel_id=1))
    assert daemon.query("SELECT id, code_hash FROM kernels ORDER BY id") == [(1, "c0de"), (2, "other")]
    assert daemon.query("SELECT kernel_id FROM launches ORDER BY id") == [(1,), (2,), (1,)]
    assert daemon.query("SELECT count(*) FROM devices") == [(1,)]


def test_a_kernel_can_get_its_code_later(daemon):
    daemon.trace(m.kernel(code=None), m.launch(0, instrumented=False), m.kernel(), m.launch(1, counts=m.ONE_WARP))
    assert daemon.query("SELECT id, instruction_count FROM kernels") == [(1, 6)]
    assert daemon.query("SELECT kernel_id, warp_instructions FROM launches ORDER BY seq") == [(1, None), (1, 6)]


def test_counts_are_summed_over_the_counted_launches(daemon):
    daemon.trace(
        m.kernel(),
        m.launch(0, counts=m.counts((2, 40), (10, 200), (10, 190), (0, 0))),
        m.launch(1, instrumented=False),
        m.launch(2, counts=m.counts((1, 32), (2**33, 2**38), (3, 5), (0, 0))),
    )
    assert daemon.query("SELECT warp_instructions, thread_instructions FROM launches ORDER BY seq") == [
        (42, 820),
        (None, None),
        (2**34 + 7, 2**39 + 42),
    ]
    assert daemon.query("SELECT DISTINCT session_id, process_id, kernel_name, launches FROM instruction_counts") == [
        (1, 1, "saxpy", 2)
    ]
    assert daemon.query("SELECT pc, opcode, warp_count, thread_count FROM instruction_counts ORDER BY pc") == [
        (0, "MOV", 3, 72),
        (16, "LDG", 2**33 + 10, 2**38 + 200),
        (32, "BAR", 2**33 + 10, 2**38 + 200),
        (48, "MOV", 13, 195),
        (64, "BRA", 13, 195),
        (80, "EXIT", 0, 0),
    ]
    assert daemon.query("SELECT launches, warp_count, thread_count FROM opcode_counts WHERE opcode = 'MOV'") == [
        (2, 16, 267)
    ]


def test_sums_agree_with_the_launches_after_every_commit(daemon):
    process = daemon.start_process(daemon.start_session())
    process.send(m.kernel())
    for seq in range(3):
        process.send(m.launch(seq, counts=m.ONE_WARP))
        daemon.wait_for("SELECT count(*) FROM launches", [(seq + 1,)])
        assert daemon.query("SELECT DISTINCT launches, warp_count FROM instruction_counts") == [(seq + 1, seq + 1)]


@pytest.mark.parametrize(
    ("produced", "lost", "stored_lost", "losses"),
    [
        (10, 0, 0, []),
        (13, 3, 3, []),
        (17, 3, 7, [(1, "error", "records_missing", 4)]),
        (8, 0, 0, [(1, "error", "records_surplus", 2)]),
    ],
)
def test_records_produced_must_equal_those_stored_and_lost(daemon, five_records, produced, lost, stored_lost, losses):
    chunk = m.chunk(0, five_records)
    daemon.trace(m.kernel(), m.announce(0), chunk, chunk, m.launch(0, records_produced=produced, records_lost=lost))
    assert daemon.query(RECORDS) == [(1, 10, stored_lost)]
    assert daemon.query("SELECT launch_count, record_count, lost_record_count FROM sessions") == [(1, 10, stored_lost)]
    assert daemon.query(LOSSES) == losses


def test_a_launch_that_produced_no_records_has_zero(daemon):
    daemon.trace(m.kernel(), m.launch(0, records_produced=0, records_lost=0))
    assert daemon.query(RECORDS) == [(1, 0, 0)]


def test_a_launch_that_never_finishes_keeps_its_records(daemon, five_records):
    daemon.trace(m.kernel(), m.announce(0), m.chunk(0, five_records))
    assert daemon.query(RECORDS) == [(0, 5, None)]
    assert daemon.query(LOSSES) == [(None, "error", "launch_unfinished", 1)]


def test_equal_diagnostics_are_one_row(daemon):
    daemon.trace(
        m.kernel(),
        m.launch(5),
        m.diagnostic(count=2),
        m.diagnostic(count=3),
        m.diagnostic(launch_seq=5, severity=m.INFO),
    )
    assert daemon.query(f"{LOSSES} ORDER BY 1") == [(None, "warning", "ring_full", 5), (1, "info", "ring_full", 1)]


def test_a_launcher_can_send_diagnostics(daemon):
    launcher = daemon.start_session()
    launcher.send(m.diagnostic(cause="no_cuda"))
    launcher.end_session()
    assert daemon.query("SELECT session_id, process_id, cause FROM diagnostics") == [(1, None, "no_cuda")]


def test_progress_counts_what_is_committed(daemon, five_records):
    launcher = daemon.start_session()
    process = daemon.start_process(launcher)
    process.send(m.kernel(), m.announce(0), m.chunk(0, five_records), m.launch(0), m.launch(1, counts=m.ONE_WARP))
    process.end_process()
    assert launcher.ask(m.PROGRESS_REQUEST, "progress") == {
        "processes": 1,
        "launches": 2,
        "records": 5,
        "stored_bytes": len(five_records["data"]) + len(m.ONE_WARP),
    }


def test_text_stays_text(daemon):
    text = "x'); DROP TABLE stored_sessions; -- %s \" é 漢 \U0001f600"
    daemon.trace(m.kernel(name=text), command=text)
    assert daemon.query("SELECT command, name FROM sessions, kernels") == [(text, text)]


@pytest.mark.parametrize(
    "bad", [b"\xe9", b"\x80", b"\xc0\xaf", b"\xe0\x80\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe6\xbc", b"\xff"]
)
def test_bytes_that_are_not_utf8_are_replaced(daemon, bad):
    daemon.trace(command=bad + " é ".encode() + bad)
    marks = "\ufffd" * len(bad)
    assert daemon.query("SELECT command FROM sessions") == [(f"{marks} é {marks}",)]
