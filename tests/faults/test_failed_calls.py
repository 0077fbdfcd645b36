"""The Nth allocation or write fails, once or from then on, in the injector and in the daemon."""

import os
import re
import shutil

import pytest
from client.user import User
from daemon.harness import wait_until
from faults.ledger import Witness, assert_accounted, assert_sound, await_endings, launch
from faults.sabotage import ALLOCATION, WRITE, Saboteur
from injector.lab import TINY_RINGS, Quirk

GRAPH = ["create_stream stream=1", "begin_capture stream=1", launch(2) + " stream=1", "end_capture stream=1"]
STEPS = ["library", "range push=step", launch(1), launch(3), "range", *GRAPH, "launch_graph stream=1", "sync"]
LAUNCHES = 3
each_duration = pytest.mark.parametrize("persists", [False, True], ids=["once", "from then on"])


@pytest.fixture
def saboteur(build_dir, folder):
    return Saboteur(build_dir, folder)


@each_duration
@pytest.mark.parametrize("kind", [ALLOCATION, WRITE], ids=["allocation", "write"])
def test_in_the_injector(lab, daemons, saboteur, kind, persists):
    service = daemons.service()
    environment = lab.injection(service.socket_path) | TINY_RINGS | saboteur.environment
    environment["NVTX_INJECTION64_PATH"] = str(lab.injector)
    expected = lab.untraced(STEPS).stdout

    def run(number):
        saboteur.plan(kind, "libgputrace", number, persists)
        result = User.finish(lab.start(STEPS, environment))
        assert (result.returncode, result.stdout) == (0, expected), result.stderr
        assert re.fullmatch(r"(gputrace: .*\n)*", result.stderr)
        # The daemon has read what the program sent by the time that it stores a later session.
        service.trace()
        await_endings(service.database)
        assert_sound(service.database)
        verdicts = assert_accounted(service.database, LAUNCHES)
        assert verdicts or "runs untraced" in result.stderr
        service.greet().ask({"removal_request": {"ended_before_ns": 2**62}}, "removed")
        while service.clients:
            service.clients.pop().close()
        return verdicts == [True]

    assert saboteur.sweep(run, sample=3) or not persists


def fail_after_pause(lab, daemons, saboteur, steps, number):
    """Fails that allocation of the injector's, counted from the step "pause"."""
    service = daemons.service()
    lab.database = service.database
    environment = lab.injection(service.socket_path, "counts") | saboteur.environment
    lab.trace_around(steps, lambda: saboteur.plan(ALLOCATION, "libgputrace", number), environment)
    await_endings(service.database)


def test_a_module_that_could_not_be_listed_is_not_taken_for_another(lab, daemons, saboteur):
    unpaired = [Quirk.HIDES_CALLS.step, "module", Quirk.NONE.step]
    steps = [*unpaired, "pause", "module code=1 file=second.cubin", "launch code=1", "launch times=2", "sync"]
    fail_after_pause(lab, daemons, saboteur, steps, 1)
    lab.assert_outcome(["no_code", "no_code", None], no_code=2)


@pytest.mark.parametrize("number", [1, 2], ids=["to lend", "to keep"])
def test_records_with_no_buffer_are_counted(lab, daemons, saboteur, number):
    fail_after_pause(lab, daemons, saboteur, ["module", Quirk.HIDES_CALLS.step, "pause", "launch", "sync"], number)
    lab.assert_outcome([], launches_lost=1)


def sweep_leaves_none_running(daemon):
    """A session whose end could not be written is ended as the next removal begins."""
    daemon.greet().ask({"removal_request": {}}, "removed")
    daemon.clients.pop().close()
    return not daemon.query("SELECT id FROM sessions WHERE state = 'running'")


@each_duration
@pytest.mark.parametrize(
    ("kind", "caller"),
    [(ALLOCATION, "gputraced"), (ALLOCATION, "libsqlite3"), (WRITE, "libsqlite3"), (WRITE, "libuv")],
    ids=["own allocation", "allocation of SQLite's", "write to the file", "write to a client"],
)
def test_in_the_daemon(daemons, folder, saboteur, five_records, kind, caller, persists):
    """Each run has a new daemon, and a file with one session in it. Once the fault is over, the daemon serves again."""
    first, template, database = daemons.private(), folder / "trace.db", folder / "copy.db"
    Witness(five_records).trace(first)
    first.stop()

    def run(number):
        shutil.copy(template, database)
        saboteur.pause()
        daemon = daemons.private(database, env=os.environ | saboteur.environment)
        witness = Witness(five_records)
        saboteur.plan(kind, caller, number, persists)
        was_whole = witness.try_to_trace(daemon)
        saboteur.pause()
        # Its first transaction may be one that has already failed.
        assert witness.try_to_trace(daemon) or witness.try_to_trace(daemon)
        wait_until(lambda: sweep_leaves_none_running(daemon))
        daemon.stop()
        assert_sound(database)
        witness.assert_kept(database)
        assert daemon.query("SELECT message FROM diagnostics WHERE cause = 'bad_input'") == []
        return was_whole

    assert saboteur.sweep(run, sample=4) or not persists
