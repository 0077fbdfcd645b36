"""Starts small programs, and loads a double of the injector into them through ptrace."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

needs_root = pytest.mark.skipif(os.getuid() != 0, reason="needs root, to change ids and mounts")


def as_user(uid):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)


def status(process, field):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return dict(line.split(":", 1) for line in lines)[field].split()[0]


def wait_until_asleep(process):
    wait_until(lambda: status(process, "State") == "S")


class Bench:
    def __init__(self, programs: Path, folder: Path):
        self.folder = folder
        self.tool, self.target, self.library = (
            Path(shutil.copy(programs / name, folder)) for name in ("load-tool", "target", "libagent-double.so")
        )
        self.log = folder / "calls"
        self.processes = []

    def start(self, *command):
        """Returns once the program has said that it is ready."""
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.processes.append(process)
        assert process.stdout.readline() == b"ready\n"
        return process

    def start_target(self, mode, prefix=()):
        process = self.start(*prefix, self.target, mode)
        if mode not in ("spin", "yield", "hammer", "signals"):
            wait_until_asleep(process)
        return process

    def run_tool(self, *arguments, prefix=(), **variables):
        # LeakSanitizer itself needs ptrace, which some of these runs are denied.
        options = os.environ.get("ASAN_OPTIONS", "") + (":detect_leaks=0" if prefix or variables else "")
        environment = os.environ | {"ASAN_OPTIONS": options} | {name: str(value) for name, value in variables.items()}
        command = [*prefix, self.tool, *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)

    def try_load(self, process, **options):
        return self.run_tool(process.pid, self.library, self.log, **options)

    def load(self, process, **options):
        before = self.calls()
        result = self.try_load(process, **options)
        assert (result.returncode, result.stderr) == (0, "")
        assert self.calls() > before

    def calls(self):
        return self.log.stat().st_size if self.log.exists() else 0

    def compile(self, name, source, *options):
        path = self.folder / name
        subprocess.run(["cc", "-x", "c", "-", "-o", path, *options], input=source, text=True, check=True)
        return path

    def close(self):
        for process in self.processes:
            process.kill()
            process.communicate()


def expect_unharmed(process):
    """The target checks itself. It may miss a signal that comes between two of its calls, so that is repeated."""
    assert process.poll() is None
    assert status(process, "TracerPid") == "0"
    wait_until(lambda: process.send_signal(signal.SIGTERM) or process.poll() is not None)
    assert process.returncode == 0
