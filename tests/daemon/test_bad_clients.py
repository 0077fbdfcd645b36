"""A client that errs or is cut off loses only the rest of its own trace, and the database says so."""

import socket

import pytest

from daemon import messages as m
from daemon import wire

CAUSES = "SELECT process_id, cause FROM diagnostics"
STATE = "SELECT state FROM sessions"


def kernel_with(**code):
    return m.kernel(id=1, code_hash="new", code=m.code(**code))


def block(pc, length, *successors):
    return {"pc": pc, "length": length, "loop_depth": 0, "successor_pcs": list(successors)}


@pytest.mark.parametrize(
    ("envelopes", "reason"),
    [
        ([m.session_start()], "first message must be Hello"),
        ([{"hello": {"version": 2}}], "upgrade gputraced"),
        ([m.HELLO, m.HELLO], "twice"),
        ([m.HELLO, m.PROGRESS_REQUEST], "needs a SessionStart"),
        ([m.HELLO, m.session_end()], "needs a SessionStart"),
        ([m.HELLO, m.PROCESS_END], "needs a ProcessStart"),
        ([m.HELLO, m.process_start()], "needs a session token"),
        ([m.HELLO, m.process_start(session_token="0" * 32)], "session has ended"),
        ([m.HELLO, m.kernel()], "between ProcessStart and ProcessEnd"),
    ],
)
def test_a_message_out_of_place_is_refused(daemon, envelopes, reason):
    client = daemon.connect()
    for envelope in envelopes[:-1]:
        client.ask(envelope, "welcome")
    assert reason in client.refusal(envelopes[-1])
    assert daemon.query(STATE) == []


def test_another_protocol_is_refused_from_its_first_bytes(daemon):
    client = daemon.connect()
    client.socket.sendall(b"GET / HTTP/1.1\r\n")
    assert "not gputraced's protocol" in client.refusal()


@pytest.mark.parametrize(
    ("envelope", "reason"),
    [
        (b"\xff\xff\xff", "damaged"),
        ({"kernel": {"id": 1}}, "damaged"),
        (b"", "no such message"),
        (b"\xfa\x07\x00", "no such message"),
        ({"stored": {}}, "no such message"),
        (m.session_start(), "only one session"),
        (m.process_start(), "only one process"),
        (kernel_with(instruction_bytes=0), "impossible size"),
        (kernel_with(opcode_names=["MOV"]), "no name"),
        (kernel_with(blocks=[block(16, 6)]), "do not follow"),
        (kernel_with(blocks=[block(0, 5)]), "do not cover"),
        (kernel_with(blocks=[block(0, 6, 96)]), "past its end"),
        (kernel_with(counting_block_lengths=[6, 0]), "is empty"),
        (kernel_with(counting_block_lengths=[6, 1]), "past its end"),
        (m.kernel(code=m.code(opcodes=[0], blocks=[block(0, 1)], counting_block_lengths=[1])), "same code hash"),
        (kernel_with(machine_code=bytes(95)), "another size"),
        (kernel_with(selected_first_pc=32), "divide a counting block"),
        (kernel_with(selected_end_pc=17), "divide a counting block"),
        (kernel_with(selected_first_pc=48, selected_end_pc=16), "end before they start"),
        (kernel_with(memory_sites=[m.memory_site(96)]), "site is not a selected instruction"),
        (kernel_with(memory_sites=[m.memory_site(8)]), "site is not a selected instruction"),
        (kernel_with(memory_sites=[m.memory_site(0)], selected_first_pc=16), "site is not a selected instruction"),
        (kernel_with(memory_sites=[m.memory_site(16), m.memory_site(0)]), "out of order"),
        (kernel_with(memory_sites=[m.memory_site(16) | {"space": 4}]), "unknown space or kind"),
        (kernel_with(memory_sites=[m.memory_site(16) | {"kind": 3}]), "unknown space or kind"),
        (kernel_with(guarded_pcs=[80], counting_block_lengths=[5]), "guarded pc is not"),
        (kernel_with(guarded_pcs=[16, 16]), "out of order"),
        (m.launch(1, kernel_id=9), "kernel 9, which was not sent"),
        (m.launch(1, device_id=9), "device 9, which was not sent"),
        (m.launch(0), "sent again"),
        (m.launch(2**63), "2^63"),
        (m.launch(1, finished=False, counts=m.ONE_WARP), "before it has finished"),
        (m.launch(1, counts=m.counts((1, 32))), "4 counting blocks"),
        (m.launch(1, counts=m.counts(*[(2**57, 2**62)] * 4)), "2^63"),
        (m.announce(1, **m.memory()), "before it has finished"),
        (m.announce(1, thread_instructions=[1]), "before it has finished"),
        (m.launch(1, memory=[1]), "not marked as measured"),
        (m.launch(1, **m.guards()), "guards without counts"),
        (m.launch(1, counts=m.ONE_WARP, **m.memory()), "1 memory sites"),
        (m.launch(1, counts=m.ONE_WARP, **m.memory([2**61] * 5)), "2^63"),
        (m.launch(1, counts=m.ONE_WARP, **m.guards()), "1 guarded pcs"),
        (m.launch(1, counts=m.ONE_WARP, **m.guards((2, 0))), "more often than"),
        (m.launch(1, counts=m.ONE_WARP, **m.guards((0, 33))), "more often than"),
        (m.launch(1, thread_instructions=[1] * 33), "more threads"),
        (m.launch(1, thread_instructions=[2**63]), "2^63"),
        (m.launch(1, probe_counters=[1]), "more counters"),
        (m.probe((9, 0, "x")), "upgrade gputraced"),
        (m.probe((m.EVENT, 0, "x"), (m.EVENT, 0, "y")), "two names"),
        (m.positions(9), "launch 9, which was not sent"),
        (m.chunk(0, {"record_count": 1, "data": b""}), "has finished"),
        (m.chunk(0, {"record_count": 1, "data": b""}, kind=99), "upgrade gputraced"),
        (m.chunk(0, {"record_count": 2**16 + 1, "data": b""}), "at most 65536"),
        (m.diagnostic(severity=9), "unknown severity"),
    ],
)
def test_a_bad_message_ends_only_its_own_process(daemon, envelope, reason):
    launcher = daemon.start_session()
    bad = daemon.start_process(launcher)
    kernel = m.kernel(code=m.code(memory_sites=[m.memory_site(16)], guarded_pcs=[64]))
    refusal = bad.refusal(kernel, m.launch(0, counts=m.ONE_WARP), envelope, m.launch(7))
    good = daemon.start_process(launcher)
    good.send(m.kernel(), m.launch(3))
    good.end_process()
    launcher.end_session()

    assert reason in refusal
    assert daemon.query("SELECT process_id, cause, message FROM diagnostics") == [(1, "bad_input", refusal)]
    assert daemon.query("SELECT process_id, seq FROM launches ORDER BY 1") == [(1, 0), (2, 3)]
    assert daemon.query("SELECT sum(warp_count) FROM instruction_counts") == [(len(m.OPCODES),)]
    assert daemon.query(STATE) == [("truncated",)]


@pytest.mark.parametrize("fault", ["cut", "changed", "miscounted"])
def test_a_damaged_chunk_is_not_stored(daemon, five_records, fault):
    data = five_records["data"]
    damage = {
        "cut": {"data": data[:-1]},
        "changed": {"data": data[:200] + bytes([data[200] ^ 1]) + data[201:]},
        "miscounted": {"record_count": 6},
    }[fault]
    launcher = daemon.start_session()
    chunks = m.chunk(0, five_records), m.chunk(0, five_records, **damage)
    assert "damaged" in daemon.start_process(launcher).refusal(m.kernel(), m.announce(0), *chunks)
    launcher.end_session()
    assert daemon.query("SELECT finished, records FROM launches") == [(0, 5)]


def test_a_stream_cut_at_any_byte_keeps_its_whole_frames(daemon):
    frames = [wire.frame(envelope) for envelope in (m.launch(0), m.launch(1), m.PROCESS_END)]
    stream = b"".join(frames)
    launcher = daemon.start_session()
    for size in range(len(stream)):
        process = daemon.start_process(launcher, pid=size)
        process.socket.sendall(wire.frame(m.kernel()) + stream[:size])
        process.close()
    launcher.end_session()

    assert daemon.query(
        "SELECT pid, (SELECT count(*) FROM launches WHERE process_id = p.id), cause, exit_ns "
        "FROM processes AS p JOIN diagnostics ON process_id = p.id ORDER BY pid"
    ) == [(size, size // len(frames[0]), "process_cut_short", None) for size in range(len(stream))]
    assert daemon.query(STATE) == [("truncated",)]


def test_a_process_that_stops_sending_does_not_hold_up_the_end(daemon):
    launcher = daemon.start_session()
    process = daemon.start_process(launcher)
    process.socket.sendall(wire.frame(m.kernel()) + wire.frame(m.launch(0)) + wire.frame(m.launch(1))[:9])
    daemon.connect()
    launcher.end_session()
    assert daemon.query("SELECT state, launch_count FROM sessions") == [("truncated", 1)]
    assert daemon.query(CAUSES) == [(1, "process_outlived_session")]


def test_a_launcher_that_vanishes_leaves_an_interrupted_session(daemon):
    daemon.start_session().close()
    daemon.wait_for("SELECT state, exit_status, end_ns IS NULL FROM sessions", [("interrupted", None, 0)])


def test_a_session_that_has_ended_takes_no_process(daemon):
    launcher = daemon.start_session()
    launcher.end_session()
    assert "has ended" in daemon.greet().refusal(m.process_start(session_token=launcher.token))


def test_a_client_that_reads_no_answers_still_gets_the_last(daemon):
    launcher = daemon.start_session()
    launcher.send(*[m.PROGRESS_REQUEST] * 20000, m.session_end())
    launcher.socket.shutdown(socket.SHUT_WR)
    daemon.wait_for(STATE, [("complete",)])
    assert launcher.answers.read().endswith(wire.frame({"stored": {}}))
