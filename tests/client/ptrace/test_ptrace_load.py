"""A program gets the library whatever it is doing, and notices nothing, even if the tracer dies."""

import hashlib
import itertools
import os
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from client.ptrace.ptrace_bench import as_user, expect_unharmed, needs_root, status, wait_until, wait_until_asleep

WAITS = ["sleep", "read", "stdio", "poll", "epoll", "timed-receive", "futex", "sigsuspend"]


@pytest.mark.parametrize("mode", [*WAITS, "short-sleeps", "spin", "yield"])
def test_a_program_notices_nothing(bench, mode):
    process = bench.start_target(mode)
    # The second finds a sleep or a poll in restart_syscall.
    bench.load(process)
    bench.load(process)
    assert str(bench.library) in Path(f"/proc/{process.pid}/maps").read_text()
    wait_until(lambda: status(process, "Threads") == "1")
    expect_unharmed(process)


def test_a_hundred_loads_into_threads_that_hammer_malloc_and_dlopen(bench):
    process = bench.start_target("hammer")
    result = bench.try_load(process, REPEAT=100)
    assert (result.returncode, result.stderr, bench.calls()) == (0, "", 100)
    expect_unharmed(process)


def test_a_sleep_keeps_its_deadline(bench):
    """The kernel resumes it through restart_syscall, which has the old deadline, and does not begin it anew."""
    process = bench.start_target("sleep")
    bench.load(process)
    wait_until_asleep(process)
    assert Path(f"/proc/{process.pid}/syscall").read_text().split()[0] == "219"


def test_no_signal_is_lost_or_doubled(bench):
    process = bench.start_target("signals")
    sent = 0
    with ThreadPoolExecutor() as pool:
        loads = pool.submit(bench.try_load, process, REPEAT=20)
        wait_until(lambda: bench.calls() or loads.done())
        while not loads.done() and sent < 2000:
            process.send_signal(signal.SIGRTMIN)
            sent += 1
            os.sched_yield()
    assert loads.result().stderr == ""
    wait_until(lambda: int(status(process, "ShdPnd"), 16) == 0)
    expect_unharmed(process)
    assert int(process.stdout.read()) == sent


def at_each_step(bench, mode, mishap, sign=1):
    """Yields a new target for each ptrace request, after a load that had the mishap before or after that request."""
    for step in itertools.count(1):
        process = bench.start_target(mode)
        if "mishap" not in bench.try_load(process, STEP=sign * step, MISHAP=mishap).stdout:
            assert step > 10
            expect_unharmed(process)
            return
        yield process


@pytest.mark.parametrize(("mode", "sign"), [("sleep", 1), ("read", -1), ("sigsuspend", 1), ("spin", 1)])
def test_the_tracer_may_die_at_any_step(bench, mode, sign):
    for process in at_each_step(bench, mode, "die", sign):
        expect_unharmed(process)


def test_the_client_may_die_at_any_step(bench):
    for process in at_each_step(bench, "timed-receive", "kill-client"):
        wait_until(lambda process=process: status(process, "TracerPid") == "0")
        expect_unharmed(process)


@pytest.mark.parametrize("mode", ["sleep", "read", "sigsuspend"])
def test_a_signal_at_any_step_interrupts_the_programs_call(bench, mode):
    for process in at_each_step(bench, mode, int(signal.SIGTERM)):
        assert process.wait(30) == 0


def test_a_program_may_be_stopped_at_any_step(bench):
    for process in at_each_step(bench, "poll", int(signal.SIGSTOP)):
        wait_until(lambda process=process: status(process, "State") == "T")
        process.send_signal(signal.SIGCONT)
        expect_unharmed(process)


PYTHON_LOOP = """
import ctypes, hashlib, signal
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1))  # PR_SET_PTRACER_ANY
stops = []
signal.signal(signal.SIGTERM, lambda *_: stops.append(1))
print("ready", flush=True)
digest, rounds = b"", 0
while not stops:
    digest, rounds = hashlib.sha256(digest + repr(rounds / 7).encode()).digest(), rounds + 1
print(rounds, digest.hex())
"""


def test_a_python_loop_that_never_blocks_keeps_its_result(bench):
    process = bench.start(sys.executable, "-c", PYTHON_LOOP)
    assert bench.try_load(process, REPEAT=10).stderr == ""
    process.terminate()
    rounds, digest = process.stdout.read().split()
    expected = b""
    for index in range(int(rounds)):
        expected = hashlib.sha256(expected + repr(index / 7).encode()).digest()
    assert (digest.decode(), bench.calls()) == (expected.hex(), 10)


def test_a_libc_that_was_replaced_on_disk_still_serves(bench):
    maps = Path("/proc/self/maps").read_text().split()
    libc = Path(shutil.copy(next(word for word in maps if word.endswith("/libc.so.6")), bench.folder))
    process = bench.start_target("read", prefix=["env", f"LD_LIBRARY_PATH={bench.folder}"])
    libc.unlink()
    assert f"{libc} (deleted)" in Path(f"/proc/{process.pid}/maps").read_text()
    bench.load(process)
    expect_unharmed(process)


@needs_root
@pytest.mark.parametrize("client", [as_user(61001), []], ids=["the owner", "root"])
def test_an_ordinary_users_program(bench, client):
    process = bench.start_target("futex", prefix=as_user(61001))
    bench.load(process, prefix=client)
    assert bench.log.stat().st_uid == 61001
    expect_unharmed(process)


@needs_root
def test_a_program_whose_files_only_its_container_has(bench):
    inside = bench.folder / "inside"
    inside.mkdir()
    script = 'mount -t tmpfs none "$1" && cp "$2" "$1" && exec "$1/target" read'
    process = bench.start("unshare", "--mount", "sh", "-c", script, "sh", inside, bench.target)
    bench.load(process)
    expect_unharmed(process)
