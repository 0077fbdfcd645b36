"""With real user ids: a process is its owner's and root's alone, whatever client asks."""

import copy
import fcntl
import os
import shlex
import shutil
import signal
import struct
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from client.user import assert_refused
from daemon.harness import OTHER_UID, query, wait_until

from daemon import messages

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
ALICE, BOB = 61001, 61002


def log_in(node, uid):
    user = copy.copy(node.user)
    user.folder = node.user.folder / str(uid)
    user.folder.mkdir()
    shutil.chown(user.folder, uid)
    user.program = user.folder / "gputrace"
    switch = f"setpriv --reuid {uid} --regid {uid} --clear-groups"
    user.program.write_text(f'#!/bin/sh\nexec {switch} {node.user.program} "$@"\n')
    user.program.chmod(0o755)
    return user


@contextmanager
def acting_as(uid):
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)


def test_a_user_can_neither_list_nor_attach_to_nor_detach_anothers_process(any_node):
    alice, bob, agent = log_in(any_node, ALICE), log_in(any_node, BOB), any_node.agent(uid=ALICE)
    assert any_node.listed(agent, user=bob) == [None]
    assert_refused(bob("attach", str(agent.pid)), 1, "another user's")
    job = alice.start("attach", str(agent.pid))
    assert "attached to process" in job.stderr.readline()
    assert_refused(bob("detach", str(agent.pid)), 1, "another user's")
    assert any_node.listed(agent, user=alice)[0]["state"] == "attached"
    alice.output("detach", str(agent.pid))
    assert alice.finish(job).returncode == 0


def test_the_service_itself_keeps_users_apart(node):
    service, agent = node.start_service(), node.agent(uid=ALICE)
    node.attach(agent)
    with acting_as(BOB):
        bob = service.start_session()
    assert bob.ask({"list_request": {}}, "listing") == {}
    assert "no process of yours" in bob.ask({"attach_request": {"pid": agent.pid}}, "attached")["failure"]
    assert "no process of yours" in bob.ask({"detach_request": {"pid": agent.pid}}, "outcome")["failure"]
    assert node.listed(agent)[0]["state"] == "attached"


def test_roots_attach_goes_to_roots_database_and_the_owner_can_end_it(any_node):
    alice, agent = log_in(any_node, ALICE), any_node.agent(uid=ALICE)
    job = any_node.attach(agent)
    assert [(row["state"], row["session_id"]) for row in any_node.listed(agent, user=alice)] == [("attached", None)]
    alice.output("detach", str(agent.pid))
    assert any_node.user.finish(job).returncode == 0
    assert any_node.stored("SELECT user, launch_count FROM sessions") == [("root", 3)]
    assert not (any_node.daemons.folder / "state" / str(ALICE)).exists()


def admit_guest(service, root):
    """Returns the connection on which a process of Alice's may send its trace to root's session."""
    with acting_as(ALICE):
        control, trace = service.connect(), service.connect()
    control.send({"registration": {"version": 1, "mode": 1, "command": "app"}})
    wait_until(lambda: root.ask({"list_request": {}}, "listing"))
    root.send({"attach_request": {"pid": os.getpid()}})
    trace.ask({"hello": {"version": 1, "attach_token": control.receive("attach")["session_token"]}}, "welcome")
    return trace


@pytest.mark.parametrize("request_", [messages.session_start(), {"list_request": {}}, {"detach_request": {"pid": 1}}])
def test_roots_token_lets_a_process_send_nothing_but_its_trace(node, request_):
    service = node.start_service()
    assert "only its trace" in admit_guest(service, service.start_session()).refusal(request_)
    assert query(service.database, "SELECT count(*) FROM sessions") == [(1,)]


@pytest.mark.parametrize("has_traced", [False, True])
def test_a_guests_connection_ends_with_roots_session(node, has_traced):
    service = node.start_service()
    root = service.start_session()
    trace = admit_guest(service, root)
    if has_traced:
        trace.send(messages.process_start(session_token=root.token))
        trace.ask(messages.PROCESS_END, "stored")
    root.end_session()
    assert trace.answers.read() == b""


def test_a_guests_unfinished_frame_holds_up_none_of_roots_traces(node):
    service = node.start_service()
    admit_guest(service, service.start_session()).socket.sendall(struct.pack("<I", 40 << 20) + bytes(1 << 20))
    service.trace(messages.kernel(), messages.launches(range(10000)))
    assert query(service.database, "SELECT count(*) FROM launches") == [(10000,)]


def test_an_older_connection_cannot_take_the_pid_of_a_registered_process(node):
    """Both have this test's pid, as they would if Bob's process had ended and its pid had been used again."""
    service = node.start_service()
    root = service.start_session()
    with acting_as(BOB):
        stale = service.connect()
    with acting_as(ALICE):
        current = service.connect()
    registration = {"registration": {"version": 1, "mode": 1, "command": "app"}}
    current.send(registration)
    wait_until(lambda: root.ask({"list_request": {}}, "listing"))
    assert "a later connection" in stale.refusal(registration)
    assert [listed["uid"] for listed in root.ask({"list_request": {}}, "listing")["processes"]] == [ALICE]


def serve_with_files(node, **files):
    """The daemon has a mount namespace of its own, where the test's files stand for those of /etc."""
    mounts = "".join(f"mount --bind {shlex.quote(str(path))} /etc/{name}; " for name, path in files.items())
    prefix = ["unshare", "--mount", "sh", "-ec", mounts + 'exec "$@"', "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("needs /etc/subuid and a mount namespace")
    service = node.daemons.service("connections = 3", prefix=prefix)

    def connect(uid):
        with acting_as(uid):
            return service.connect()

    return connect


def owner(client):
    return int(Path(client.ask(messages.HELLO, "welcome")["database_path"]).parent.name)


def test_a_slow_directory_holds_up_only_subordinate_ids(node):
    """A lookup waits in open() for as long as the test has a lease on the file."""
    ranges, users = node.daemons.folder / "subuid", node.daemons.folder / "passwd"
    ranges.write_text("alice:65000:1000\n")
    users.write_text(f"alice:x:{ALICE}:{ALICE}::/:/bin/sh\n")
    connect = serve_with_files(node, subuid=ranges, passwd=users)
    with users.open() as lease:
        fcntl.fcntl(lease, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(lease, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        waiting = [connect(uid) for uid in (65000, 65001, 65002)]
        wait_until(lambda: fcntl.fcntl(lease, fcntl.F_GETLEASE) != fcntl.F_WRLCK)
        assert "you have 3 connections" in connect(65003).refusal(messages.HELLO)
        assert owner(connect(BOB)) == BOB
    assert [owner(client) for client in waiting] == [ALICE] * 3


def test_subordinate_ids_share_their_owners_database_and_limits(node):
    ranges = node.daemons.folder / "subuid"
    ranges.write_text(f"# containers\n{ALICE}:65000:1000\r\nnonsense\ngone-user:200000:10\n")
    connect = serve_with_files(node, subuid=ranges)
    clients = [connect(uid) for uid in (ALICE, 65000, 65999)]
    assert [owner(client) for client in clients] == [ALICE] * 3
    assert "you have 3 connections" in connect(65001).refusal(messages.HELLO)
    assert "cannot remove" in clients[1].refusal({"removal_request": {"ended_before_ns": 1}})
    # The last is in Alice's range, but is a user in its own right.
    assert [owner(connect(uid)) for uid in (66000, 200007, OTHER_UID)] == [66000, 200000, OTHER_UID]
