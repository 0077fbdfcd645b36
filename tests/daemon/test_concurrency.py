"""Many clients, several daemons, and other programs on one database."""

import random
import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest
from daemon.access_model import gather

from daemon import messages as m
from daemon import wire


def in_parallel(function, arguments):
    with ThreadPoolExecutor(len(arguments)) as pool:
        list(pool.map(function, arguments))


def counted_launches(count, warps):
    return m.kernel(), m.launches(range(count), counts=m.counts(*[(warps, 32 * warps)] * 4))


def test_many_sessions_of_many_processes_keep_their_own_figures(daemon, five_records):
    launchers = [daemon.start_session(command=str(number)) for number in range(8)]
    pids = range(1, 97)

    def run(pid):
        process = daemon.start_process(launchers[pid % 8], pid=pid)
        process.send(*counted_launches(20, pid), m.announce(20), *[m.chunk(20, five_records)] * pid)
        process.send(m.launch(20, records_produced=5 * pid))
        process.end_process()

    in_parallel(run, pids)
    in_parallel(lambda launcher: launcher.end_session(), launchers)

    processes = "JOIN processes AS p ON p.id = process_id JOIN sessions AS s ON s.id = p.session_id"
    assert daemon.query(
        f"SELECT pid, s.command, state, sum(warp_instructions), sum(records) FROM launches {processes} GROUP BY pid"
    ) == [(pid, str(pid % 8), "complete", 20 * 6 * pid, 5 * pid) for pid in pids]
    assert daemon.query(f"SELECT DISTINCT pid, warp_count FROM instruction_counts {processes} ORDER BY pid") == [
        (pid, 20 * pid) for pid in pids
    ]
    assert daemon.query("SELECT * FROM diagnostics") == []


def test_a_session_ends_only_after_processes_that_left_without_waiting(daemon):
    launcher = daemon.start_session()
    for _ in range(30):
        process = daemon.connect()
        process.send(m.HELLO, m.process_start(session_token=launcher.token), *counted_launches(50, 1), m.PROCESS_END)
        process.close()
    launcher.end_session()
    assert daemon.query("SELECT state, launch_count FROM sessions") == [("complete", 1500)]


def test_clients_wait_their_turn_when_descriptors_run_out(daemons):
    daemon = daemons.private()
    launcher = daemon.start_session()
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (40, 40))
    processes = [daemon.connect() for _ in range(80)]
    for process in processes:
        process.send(m.HELLO, m.process_start(session_token=launcher.token), m.kernel(), m.launch(0))
    for process in processes:
        process.receive("welcome")
        process.end_process()
    launcher.end_session()
    assert daemon.query("SELECT state, launch_count FROM sessions") == [("complete", 80)]


def test_a_blocked_writer_slows_the_sender_and_nobody_else(daemon, encode_chunk):
    launcher = daemon.start_session()
    process = daemon.start_process(launcher)
    process.send(m.kernel(), m.announce(0))
    frame = wire.frame(m.chunk(0, encode_chunk(gather(random.Random(2), 4000))))
    chunks = (100 << 20) // len(frame)
    unsent = memoryview(frame * chunks)
    with closing(sqlite3.connect(daemon.database, timeout=60)) as other, ThreadPoolExecutor(1) as pool:
        other.execute("BEGIN IMMEDIATE")
        sending = pool.submit(process.socket.sendall, unsent)
        assert not wait([sending], timeout=1).done
        assert launcher.ask(m.PROGRESS_REQUEST, "progress")["records"] == 0
        other.rollback()
        sending.result()
    process.send(m.launch(0, records_produced=4000 * chunks))
    process.end_process()
    assert daemon.query("SELECT records, records_lost FROM launches") == [(4000 * chunks, 0)]


def test_a_reader_keeps_its_snapshot_and_blocks_no_write(daemon):
    daemon.trace()
    with closing(sqlite3.connect(daemon.database)) as reader:
        reader.execute("BEGIN")
        assert reader.execute("SELECT count(*) FROM sessions").fetchall() == [(1,)]
        daemon.trace()
        daemon.stop()
        assert reader.execute("SELECT count(*) FROM sessions").fetchall() == [(1,)]
    assert daemon.query("SELECT count(*) FROM sessions") == [(2,)]


@pytest.mark.parametrize("attempt", range(5))
def test_daemons_that_start_together_share_one_new_file(daemons, attempt):
    started = [daemons.spawn_private() for _ in range(8)]

    def run(number):
        daemon = started[number - 1]
        assert daemon.process.stdout.readline() == "ready\n", daemon.wait()
        daemon.trace(*counted_launches(100, number), command=str(number))
        daemon.stop()

    in_parallel(run, range(1, 9))
    assert started[0].query(
        "SELECT command, state, sum(warp_instructions) FROM launches JOIN sessions AS s ON s.id = session_id GROUP BY 1"
    ) == [(str(number), "complete", 600 * number) for number in range(1, 9)]
    assert started[0].query("SELECT count(*) FROM instructions") == [(len(m.OPCODES),)]
    assert started[0].query("PRAGMA integrity_check") == [("ok",)]


def test_the_next_daemon_ends_a_killed_ones_session_but_not_a_live_ones(daemons):
    killed, live = daemons.private(), daemons.private()
    killed.start_process(killed.start_session()).send(m.kernel(), m.launch(0))
    live.start_session()
    live.wait_for("SELECT count(*) FROM launches", [(1,)])
    killed.kill()
    daemons.private().trace()
    assert live.query("SELECT state, launch_count FROM sessions") == [("truncated", 1), ("running", 0), ("complete", 0)]
    assert live.query("SELECT session_id, cause FROM diagnostics") == [(1, "session_abandoned")]
