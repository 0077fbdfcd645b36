"""A command gives up on a service that is frozen, waits for one that is busy, and continues a daemon of its own."""

import signal
import socket
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest
from client.capture_file import session_capture
from client.user import SAXPY, SAY_READY, assert_refused
from daemon.harness import PATIENCE_S
from faults.ledger import await_endings
from faults.test_kills import await_child

from daemon import messages as m
from daemon import wire

SILENT = "gputraced has been silent for 5 s, as if it were stopped"
SESSIONS = "SELECT state, exit_status, launch_count FROM sessions"
FILL_SOCKET = """
import select
while select.select([], [daemon.socket], [], 1)[1]:
    daemon.send(messages.diagnostic(message="x" * 4096))
"""


@pytest.fixture
def service(daemons, user):
    return daemons.service(socket_path=user.environment["GPUTRACE_SOCKET"])


@contextmanager
def frozen(service):
    service.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        service.process.send_signal(signal.SIGCONT)


def start_run(user):
    """Its one process has been stored, and the program waits for a line before it exits with 3."""
    script = '"$@" && echo ready && read line; exit 3'
    return user.start_until_ready("run", "sh", "-c", script, "sh", *user.fake(*SAXPY))


def test_run_gives_up_on_a_frozen_service_which_ends_the_session_later(user, service):
    job = start_run(user)
    with frozen(service):
        result = user.finish(job, "\n")
    assert result.returncode == 3
    assert SILENT in result.stderr and "Session 1 keeps what was stored" in result.stderr
    await_endings(service.database)
    assert service.query(SESSIONS) == [("complete", 3, 3)]


def test_a_command_that_meets_a_frozen_service_says_how_to_do_without(user, service):
    with frozen(service):
        assert_refused(user("run", "true"), 125, "silent for 15 s", "--db")


def test_a_new_run_waits_in_the_socket_through_a_slow_restart(user, service):
    """To a client, a socket that systemd holds between two daemons is like that of a stopped one."""
    with frozen(service):
        job = user.start("run", "sh", "-c", "exit 3")
        time.sleep(7)
    assert user.finish(job).returncode == 3


@contextmanager
def service_that_reads_nothing(user, *words):
    """Yields the command, and the connection of its one process, which has been welcomed."""
    welcome = wire.frame({"welcome": {"version": 1, "database_path": str(user.database)}})
    with socket.create_server(user.environment["GPUTRACE_SOCKET"], family=socket.AF_UNIX) as listener:
        listener.settimeout(PATIENCE_S)
        job = user.start(*words)
        with listener.accept()[0] as launcher:
            launcher.sendall(welcome + wire.frame({"session_started": {"session_id": 1, "token": "t"}}))
            with listener.accept()[0] as process:
                process.sendall(welcome)
                yield job, process


def test_replay_gives_up_on_a_service_that_freezes_with_its_socket_full(user):
    (user.folder / "c").write_bytes(session_capture([m.diagnostic(message="x" * 2**22)]))
    with service_that_reads_nothing(user, "replay", "c") as (job, process):
        process.sendall(wire.frame({"busy": {}}))
        result = user.finish(job)
    assert result.returncode == 1 and SILENT in result.stderr


def test_a_process_hears_busy_through_a_capture_while_nothing_is_read(user):
    program = user.fake(FILL_SOCKET, SAY_READY, "daemon.receive('busy'); print('heard', flush=True)")
    with service_that_reads_nothing(user, "run", "--capture", "c", *program) as (job, process):
        assert job.stdout.readline() == "ready\n"
        process.sendall(wire.frame({"busy": {}}))
        assert job.stdout.readline() == "heard\n"


def test_run_waits_for_a_service_that_is_busy_for_longer_than_it_may_be_silent(user, service):
    job = start_run(user)
    with closing(sqlite3.connect(service.database, timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        print(file=job.stdin, flush=True)
        time.sleep(7)
    result = user.finish(job)
    assert result.returncode == 3 and "incomplete" not in result.stderr
    assert service.query(SESSIONS) == [("complete", 3, 3)]


def test_run_continues_its_private_daemon(user):
    job = start_run(user)
    await_child(job, "gputraced").send(signal.SIGSTOP)
    result = user.finish(job, "\n")
    assert result.returncode == 3 and "incomplete" not in result.stderr
    assert user.stored(SESSIONS) == [("complete", 3, 3)]
