"""With real user ids: a process is its owner's and root's alone, whatever client asks."""

import copy
import os
import shutil
from contextlib import contextmanager

import pytest
from client.user import assert_refused
from daemon.harness import query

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


@pytest.mark.parametrize("request_", [messages.session_start(), {"list_request": {}}, {"detach_request": {"pid": 1}}])
def test_roots_token_lets_a_process_send_nothing_but_its_trace(node, request_):
    service = node.start_service()
    root = service.start_session()
    with acting_as(ALICE):
        control, trace = service.connect(), service.connect()
    control.send({"registration": {"version": 1, "mode": 1, "command": "app"}})
    while not root.ask({"list_request": {}}, "listing"):
        pass
    root.send({"attach_request": {"pid": os.getpid()}})
    trace.ask({"hello": {"version": 1, "attach_token": control.receive("attach")["session_token"]}}, "welcome")
    assert "only its trace" in trace.refusal(request_)
    assert query(service.database, "SELECT count(*) FROM sessions") == [(1,)]
