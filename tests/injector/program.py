"""A program on the double of the driver that waits to be attached, and the daemon's end of its connection."""

import signal
import socket
from contextlib import contextmanager
from pathlib import Path

from client.user import User
from daemon.harness import PATIENCE_S

from daemon import wire


class Program:
    """Stands at a step "pause" between the test's calls."""

    def __init__(self, lab, way, *steps, env=None):
        self.lab, self.steps, self.output = lab, ["module", *steps], ""
        environment = {
            "idle": {"CUDA_INJECTION64_PATH": str(lab.injector)},
            "paused": {"CUDA_INJECTION64_PATH": str(lab.injector), "GPUTRACE_PAUSED": "1"},
            "late": {"LATE_LIBRARY": str(lab.injector), "LATE_SOCKET": lab.user.environment["GPUTRACE_SOCKET"]},
        }[way]
        self.job = lab.start(self.steps, environment | (env or {}))
        self.pid = str(self.job.pid)
        self.await_pause()

    def await_pause(self):
        while (line := self.job.stdout.readline()) != "ready\n":
            assert line, self.job.stderr.read()
            self.output += line
        self.output += line

    def go_on(self):
        print(file=self.job.stdin, flush=True)
        self.await_pause()

    def attach(self, *options):
        client = self.lab.user.start("attach", *options, self.pid)
        line = client.stderr.readline()
        assert "attached to process" in line, line
        return client

    @contextmanager
    def attached(self, *options):
        client = self.attach(*options)
        yield
        client.send_signal(signal.SIGINT)
        result = User.finish(client)
        assert result.returncode == 0, result.stderr

    def trace_to_next_pause(self, *options):
        with self.attached(*options):
            self.go_on()

    def threads(self):
        names = [path.read_text().strip() for path in Path(f"/proc/{self.pid}/task").glob("*/comm")]
        return [name for name in names if name.startswith("gputrace")]

    def finish(self, errors=0):
        """It must have done just what it does alone, and `holdings` must have shown nothing of ours."""
        print(file=self.job.stdin, flush=True)
        self.output += self.job.stdout.read()
        result = User.finish(self.job)
        result.stdout = self.output
        assert result.stderr == ""
        self.lab.assert_unchanged(result, self.steps, errors)


def listen_at(path):
    listener = socket.socket(socket.AF_UNIX)
    listener.settimeout(PATIENCE_S)
    listener.bind(str(path))
    return listener


def read_envelope(stream):
    size = int.from_bytes(stream.read(4), "little")
    return wire.decode("Envelope", stream.read(size))
