"""The daemon's side of the control protocol, with this process as the one that is attached."""

import os
import socket

import pytest
from daemon.harness import wait_until

from daemon import messages, wire

REGISTRATION = {"version": 1, "mode": 1, "command": "app"}
LIST = {"list_request": {}}
ATTACH = {"attach_request": {"pid": os.getpid()}}


@pytest.fixture
def service(daemons):
    return daemons.service()


def register(service, **fields):
    control, asker = service.connect(), service.connect()
    control.send({"registration": REGISTRATION | fields})
    wait_until(lambda: asker.ask(LIST, "listing"))
    return control


def guest_hello(token):
    return {"hello": {"version": 1, "attach_token": token}}


def test_a_long_command_is_cut_between_characters(service):
    register(service, command="x" + "é" * 10**4)
    (listed,) = service.connect().ask(LIST, "listing")["processes"]
    assert (listed["pid"], listed["uid"]) == (os.getpid(), os.geteuid())
    assert listed["registration"]["command"] == "x" + "é" * 511


def test_a_new_registration_of_a_pid_replaces_the_old(service):
    old = register(service)
    register(service, command="after exec")
    assert old.answers.read() == b""
    (listed,) = service.connect().ask(LIST, "listing")["processes"]
    assert listed["registration"]["command"] == "after exec"


def test_ps_lists_more_processes_than_one_answer_holds(node):
    service, children = node.start_service(), []
    release, hold = os.pipe()
    for _ in range(70):
        if (pid := os.fork()) == 0:
            try:
                os.close(hold)
                control = socket.socket(socket.AF_UNIX)
                control.connect(str(service.socket_path))
                control.sendall(wire.frame({"registration": REGISTRATION}))
                os.read(release, 1)
            finally:
                os._exit(0)
        children.append(pid)
    try:
        wait_until(lambda: all(node.listed(*children)))
    finally:
        os.close(hold)
        os.close(release)
        for pid in children:
            os.waitpid(pid, 0)


def test_a_second_request_is_refused_while_the_first_is_unanswered(service):
    control, first, second = register(service), service.start_session(), service.start_session()
    first.send(ATTACH)
    assert control.receive("attach")["session_token"] == first.token
    assert "already attached" in second.ask(ATTACH, "attached")["failure"]
    control.close()
    assert first.receive("attached")["failure"] == "it ended before it answered"


@pytest.mark.parametrize(
    ("option", "phrase"), [({"name": "probe", "value": "/x"}, "no probe"), ({"name": "x" * 10**5}, "64 KiB")]
)
def test_no_probe_and_no_huge_selection_is_passed_on(service, option, phrase):
    register(service)
    request = {"attach_request": {"pid": os.getpid(), "options": [option]}}
    assert phrase in service.start_session().ask(request, "attached")["failure"]


def test_an_attach_token_works_once_and_only_while_its_client_is_there(service):
    control, launcher = register(service), service.start_session()
    assert "not of this process" in service.connect().refusal(guest_hello(launcher.token))
    launcher.send(ATTACH)
    control.receive("attach")
    assert "not of this process" in service.connect().refusal(guest_hello("0" * 32))
    service.connect().ask(guest_hello(launcher.token), "welcome")
    assert "not of this process" in service.connect().refusal(guest_hello(launcher.token))
    control.send({"attached": {"failure": "no"}})
    launcher.receive("attached")
    launcher.send(ATTACH)
    control.receive("attach")
    launcher.close()
    control.receive("detach")
    assert "has ended" in service.connect().refusal(guest_hello(launcher.token))


def test_messages_out_of_place_are_refused(service):
    registration = {"registration": REGISTRATION}
    for envelopes, phrase in [
        ([{"registration": REGISTRATION | {"version": 99}}], "upgrade gputraced"),
        ([registration, messages.HELLO], "carries only"),
        ([registration, {"attached": {}}], "must answer an Attach"),
        ([registration, {"detached": {}}], "must follow"),
        ([ATTACH], "needs a SessionStart"),
    ]:
        assert phrase in service.connect().refusal(*envelopes)
    assert "in place of Hello" in service.greet().refusal(registration)
    assert "needs a private daemon" in service.start_session().refusal({"invitation": {"pid": os.getpid()}})


def test_an_attach_and_its_end_are_logged(node):
    service, agent = node.start_service(), node.agent()
    assert node.user("attach", "--for", "1ms", str(agent.pid)).returncode == 0
    service.process.terminate()
    log, uid = service.wait()[2], os.geteuid()
    assert f"user {uid} attaches to process {agent.pid} of user {uid}, in session 1: fake\n" in log
    assert f"user {uid} is detached from process {agent.pid}\n" in log
