"""A fork on one thread, while the injector is at work on another."""

import socket
from pathlib import Path

import pytest
from daemon.harness import wait_until
from injector.program import Program, listen_at

LOAD_INJECTOR = "range push=job"
IN_A_RANGE = ["range push=step", "launch", "range", "sync"]


def test_no_child_keeps_a_connection_that_is_still_being_made(lab):
    path = lab.user.environment["GPUTRACE_SOCKET"]
    with listen_at(path) as listener, socket.socket(socket.AF_UNIX) as first_in_line:
        # With the backlog full, the injector waits in connect.
        listener.listen(0)
        first_in_line.connect(path)
        program = Program(lab, "idle", "pause", "fork")
        wait_until(lambda: any(fd.is_socket() for fd in Path(f"/proc/{program.pid}/fd").iterdir()))
        program.finish()
    assert "child 0\n" in program.output


@pytest.mark.parametrize("daemon", ["service", "private"])
def test_no_child_keeps_a_descriptor_of_an_attach_that_is_beginning_or_ending(lab, request, daemon):
    if daemon == "service":
        request.getfixturevalue("service")
    program = Program(lab, "idle", "keep_forking", "pause", "launch times=2", "sync", "pause", "stop_forking")
    program.trace_to_next_pause()
    program.finish()
    assert lab.trips() == [1]


def test_no_child_keeps_a_descriptor_of_a_trace_that_is_beginning(lab):
    lab.trace(LOAD_INJECTOR, "keep_forking", "init", "module", "launch", "sync", "stop_forking")
    lab.assert_whole(1)


def test_a_fork_that_waits_for_the_program_does_not_hold_up_its_launches(lab):
    lab.trace("module", "begin_fork", *IN_A_RANGE, "end_fork")
    lab.assert_whole(1)
    assert lab.column("SELECT name FROM ranges") == ["step"]


def test_a_fork_that_waits_for_the_program_does_not_hold_up_the_start_of_cuda(lab):
    lab.trace(LOAD_INJECTOR, "begin_fork", "init", "module", *IN_A_RANGE, "end_fork")
    lab.assert_whole(1)
