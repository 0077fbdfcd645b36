"""An unprivileged service with two other users, and with many clients at once."""

import fcntl
import json
import os
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager

import pytest
from client.capture_file import session_capture
from client.user import SAXPY, assert_refused
from daemon.harness import PATIENCE_S, query

from client import made_up_capture
from daemon import messages as m
from daemon import wire

SERVICE, ALICE, BOB = 61000, 61001, 61002
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


def as_user(uid):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


@contextmanager
def effective_user(uid):
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)


class Node:
    def __init__(self, bundle, daemons, user, settings):
        self.folder, self.environment, self.daemons = daemons.folder, user.environment, daemons
        self.folder.chmod(0o755)
        shutil.copytree(bundle, self.folder / "bundle")
        (self.folder / "bundle").chmod(0o755)
        (self.folder / "saxpy.capture").write_bytes(session_capture(SAXPY))
        for name in ("state", "run"):
            (self.folder / name).mkdir(0o711)
            os.chown(self.folder / name, SERVICE, SERVICE)
        daemons.program = self.folder / "bundle/bin/gputraced"
        self.environment["GPUTRACE_SOCKET"] = str(self.folder / "run/service.sock")
        self.start(settings)

    def start(self, settings=""):
        socket_path = self.environment["GPUTRACE_SOCKET"]
        self.service = self.daemons.service(settings, prefix=as_user(SERVICE), socket_path=socket_path, umask=0o077)

    def run(self, uid, *command):
        keywords = {"cwd": self.folder, "env": self.environment, "timeout": PATIENCE_S}
        return subprocess.run([*as_user(uid), *command], capture_output=True, text=True, **keywords)

    def gputrace(self, uid, *words):
        return self.run(uid, self.folder / "bundle/bin/gputrace", *words)

    def succeed(self, uid, *words):
        result = self.gputrace(uid, *words)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def sessions(self, uid):
        return [(row["user"], row["state"]) for row in json.loads(self.succeed(uid, "sessions", "--format", "json"))]

    def database(self, uid):
        return self.folder / "state" / str(uid) / "gputrace.db"

    def assert_bob_is_served(self):
        self.succeed(BOB, "replay", "saxpy.capture")
        assert self.sessions(BOB) == [(str(BOB), "complete")]
        self.succeed(BOB, "rm", "last")


@pytest.fixture
def node(bundle, daemons, user):
    return Node(bundle, daemons, user, f"[user {ALICE}]\nquota = 4M\nconnections = 8")


@needs_root
def test_a_user_reads_their_own_database_with_sqlite3_whether_or_not_the_service_runs(node):
    node.succeed(ALICE, "run", "true")
    node.succeed(ALICE, "replay", "saxpy.capture")
    for change in (node.service.stop, node.start, lambda: node.succeed(ALICE, "status"), lambda: node.service.kill()):
        result = node.run(ALICE, "sqlite3", node.database(ALICE), "SELECT count(*) FROM launches")
        assert result.stdout == "3\n", result.stderr
        change()
    assert node.succeed(ALICE, "query", "--db", node.database(ALICE), "SELECT sum(warp_count) FROM launch_counts")


@needs_root
def test_a_user_cannot_read_list_or_remove_anothers_work(node):
    node.succeed(ALICE, "replay", "saxpy.capture")
    files = sorted(node.database(ALICE).parent.iterdir())
    assert len(files) == 3
    for command in [["ls", node.folder / "state"], ["ls", files[0].parent], *[["cat", path] for path in files]]:
        assert "Permission denied" in node.run(BOB, *command).stderr
    assert node.sessions(BOB) == []
    assert_refused(node.gputrace(BOB, "rm", "1"), 1, "no session 1")
    assert_refused(node.gputrace(BOB, "rm", "--db", node.database(ALICE), "1"), 1, "Permission denied")
    node.succeed(BOB, "prune", "--older-than", "1s")
    with effective_user(BOB):
        assert "does not exist" in node.service.greet().refusal({"removal_request": {"session_ids": [1]}})
    assert node.sessions(ALICE) == [(str(ALICE), "complete")]


@needs_root
def test_a_user_can_change_nothing_in_their_own_folder(node):
    node.succeed(ALICE, "replay", "saxpy.capture")
    folder = node.database(ALICE).parent
    commands = [["ln", "-s", "elsewhere", folder / "gputrace.db-journal"], ["mv", folder, folder.with_name("x")]]
    for path in folder.iterdir():
        commands += [["truncate", "-s0", path], ["rm", "-f", path], ["chmod", "a+r", path]]
    assert [command for command in commands if node.run(ALICE, *command).returncode == 0] == []
    assert "readonly" in node.run(ALICE, "sqlite3", node.database(ALICE), "DELETE FROM stored_sessions").stderr


@needs_root
def test_a_user_who_holds_a_read_transaction_fills_only_their_own_quota(node):
    node.succeed(ALICE, "replay", "saxpy.capture")
    command = [*as_user(ALICE), "sqlite3", node.database(ALICE)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as reader:
        print("BEGIN; SELECT count(*) FROM sessions;", file=reader.stdin, flush=True)
        assert reader.stdout.readline() == "1\n"
        results = (node.gputrace(ALICE, "replay", "saxpy.capture") for _ in range(100))
        assert "your space in the service is full" in next(result for result in results if result.returncode).stderr
        assert sum(path.stat().st_size for path in node.database(ALICE).parent.iterdir()) < 5 << 20
        node.assert_bob_is_served()
    node.succeed(ALICE, "replay", "saxpy.capture")


@needs_root
def test_a_user_who_locks_their_database_holds_up_nobody_else_nor_a_stop(node, build_dir):
    records = made_up_capture.gathered_records(build_dir / "tests/daemon/chunk-tool", 500_000)
    with effective_user(ALICE):
        process = node.service.start_process(node.service.start_session())
        idle = [node.service.greet() for _ in range(6)]
        assert "you have 8 connections" in node.service.connect().refusal(m.HELLO)
        index = open(f"{node.database(ALICE)}-shm", "rb")  # noqa: SIM115
    with index, ThreadPoolExecutor(1) as pool:
        fcntl.lockf(index, fcntl.LOCK_SH)
        sending = pool.submit(process.socket.sendall, b"".join(map(wire.frame, records)))
        idle[0].send({"removal_request": {"by_retention": True}})
        node.assert_bob_is_served()
        assert not wait([sending], timeout=0.5).done
        with effective_user(BOB):
            node.service.start_process(node.service.start_session()).send(m.kernel(), m.launches(range(500)))
        node.service.process.terminate()
        # Well short of the minute for which a lock is otherwise awaited.
        assert node.service.process.wait(30) == 0
    assert query(node.database(BOB), "SELECT launch_count FROM sessions") == [(500,)]
    assert query(node.database(ALICE), "PRAGMA integrity_check") == [("ok",)]


@needs_root
def test_root_in_a_users_container_is_that_user_through_a_mounted_socket(node):
    node.succeed(ALICE, "status")
    container = ["unshare", "--map-root-user", "--mount", "--net", "--pid", "--fork", "sh", "-ec"]
    if node.run(ALICE, *container, "true").returncode != 0:
        pytest.skip("this system lets no ordinary user make namespaces")
    script = """mount --bind run home; mount -t tmpfs none run
                mount --bind -o ro state/$0 state/$0
                GPUTRACE_SOCKET=home/service.sock bundle/bin/gputrace replay saxpy.capture"""
    result = node.run(ALICE, *container, script, str(ALICE))
    assert result.returncode == 0 and "saxpy" in result.stderr, result.stderr
    assert node.sessions(ALICE) == [(str(ALICE), "complete")]


def test_64_clients_replaying_at_once_lose_nothing_while_queries_are_answered(user, daemons, build_dir):
    service = daemons.service(socket_path=user.environment["GPUTRACE_SOCKET"])
    launches, instructions = made_up_capture.counted_launches(1000)
    records = made_up_capture.gathered_records(build_dir / "tests/daemon/chunk-tool", 8000)
    (user.folder / "load").write_bytes(session_capture(launches, records))
    service.greet()
    # The lock keeps all from starting until all are connected.
    with closing(sqlite3.connect(service.database)) as gate:
        gate.execute("BEGIN IMMEDIATE")
        jobs = [user.start("replay", "load") for _ in range(64)]
        while json.loads(user.output("status", "--format", "json"))[0]["connections"] < 66:
            assert all(job.poll() is None for job in jobs)
    seen = []
    while any(job.poll() is None for job in jobs):
        seen.append(int(user.output("query", "--format", "csv", "SELECT count(*) FROM launches").split()[1]))
    assert [user.finish(job).returncode for job in jobs] == [0] * 64
    assert seen == sorted(seen) and seen[0] < 64 * 1001
    outcomes = """SELECT state, count(*), sum(warp_instructions), sum(records), lost_record_count
                  FROM sessions AS s JOIN launches ON session_id = s.id GROUP BY s.id"""
    assert service.query(outcomes) == [("complete", 1001, instructions, 8000, 0)] * 64
    assert service.query("SELECT * FROM diagnostics") == []
