"""The injector's descriptors stay out of the program's way."""

from pathlib import Path

import pytest
from client.user import User
from daemon.harness import wait_until
from injector.program import Program, listen_at, read_envelope

from daemon import wire


@pytest.mark.parametrize("daemon", ["service", "private"])
def test_no_connection_stands_in_for_a_closed_standard_stream(lab, request, daemon):
    if daemon == "service":
        request.getfixturevalue("service")
    program = Program(lab, "late", "close_stderr", "agent", "pause")
    with program.attached():
        wait_until(lambda: not Path(f"/proc/{program.pid}/fd/2").is_symlink())
    program.finish()


def test_a_descriptor_that_the_program_has_taken_over_is_left_to_it(lab):
    with listen_at(lab.user.environment["GPUTRACE_SOCKET"]) as listener:
        listener.listen()
        program = Program(lab, "idle", "pause", "reuse_descriptors", "check_descriptors")
        with listener.accept()[0] as connection:
            assert "registration" in read_envelope(connection.makefile("rb"))
            program.finish()


def test_a_descriptor_taken_over_while_an_attach_begins_is_left_to_the_program(lab):
    with listen_at(lab.user.environment["GPUTRACE_SOCKET"]) as listener:
        listener.listen()
        program = Program(lab, "idle", "pause", "reuse_descriptors", "pause", "check_descriptors")
        with listener.accept()[0] as control:
            control.sendall(wire.frame({"attach": {"session_token": "token"}}))
            with listener.accept()[0] as uplink:
                assert "hello" in read_envelope(uplink.makefile("rb"))
                program.go_on()
            program.finish()


TAKEOVER = ["launch", "sync", "reuse_descriptors", "launch", "sync", "check_descriptors"]


def test_a_trace_whose_descriptor_is_taken_over_ends_and_says_so(lab):
    result = lab.trace("module", *TAKEOVER)
    assert "the program closed our connection to gputraced" in result.stderr
    assert lab.column("SELECT state FROM sessions") == ["truncated"]


@pytest.mark.usefixtures("service")
def test_an_attach_whose_descriptors_are_taken_over_ends_and_the_next_works(lab):
    program = Program(lab, "idle", "pause", *TAKEOVER, "pause", "launch", "sync", "pause", "check_descriptors")
    client = program.attach()
    program.go_on()
    User.finish(client)
    program.trace_to_next_pause()
    program.finish()
    assert lab.column("SELECT state FROM sessions ORDER BY id") == ["truncated", "complete"]
