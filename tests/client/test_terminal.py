"""On a terminal, progress keeps to the last row and the keyboard's signals reach the program once."""

import fcntl
import os
import re
import select
import signal
import struct
import termios
from contextlib import suppress

import pytest
from client.user import AWAIT_INPUT, SAXPY, SAY_READY
from daemon.harness import PATIENCE_S, wait_until

ROWS = 24
RESERVE_LAST_ROW, SCROLL_EVERYTHING = f"\x1b[1;{ROWS - 1}r", "\x1b[r"
# Longer than the time between two updates.
DAWDLE = "import time; time.sleep(0.6)"


class Terminal:
    def __init__(self, user, words, term="xterm"):
        self.keyboard, device = os.openpty()
        self.shown = ""
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", ROWS, 80, 0, 0))
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], device)
        self.job = user.start(
            *words, env={"TERM": term}, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0), **streams
        )
        os.close(device)

    def read(self):
        assert select.select([self.keyboard], [], [], PATIENCE_S)[0], self.shown
        self.shown += os.read(self.keyboard, 4096).decode(errors="replace")

    def wait_for(self, text):
        wait_until(lambda: text in self.shown or self.read())

    def finish(self, keys=b""):
        os.write(self.keyboard, keys)
        with suppress(OSError):
            while True:
                self.read()
        status = self.job.wait(PATIENCE_S)
        os.close(self.keyboard)
        return status


def test_progress_is_live_and_gone_before_the_summary(user):
    terminal = Terminal(user, ["run", *user.fake(*SAXPY, AWAIT_INPUT)])
    terminal.wait_for("3 launches, 0 records")
    assert terminal.finish(b"\n") == 0
    shown = terminal.shown
    assert shown.rindex(RESERVE_LAST_ROW) < shown.rindex(SCROLL_EVERYTHING) < shown.index("exited with status 0")


def test_ctrl_z_gives_the_row_back(user):
    terminal = Terminal(user, ["run", *user.fake(*SAXPY, AWAIT_INPUT)])
    terminal.wait_for("3 launches")
    os.write(terminal.keyboard, b"\x1a")
    terminal.wait_for(SCROLL_EVERYTHING)
    os.killpg(terminal.job.pid, signal.SIGCONT)
    assert terminal.finish(b"\n") == 0


@pytest.mark.parametrize(("options", "term"), [(["--no-progress"], "xterm"), ([], "dumb")])
def test_progress_can_be_off(user, options, term):
    terminal = Terminal(user, ["run", *options, *user.fake(*SAXPY, DAWDLE)], term)
    assert terminal.finish() == 0
    assert "Traced" in terminal.shown and "\x1b" not in re.sub(r"\x1b\[\d+m", "", terminal.shown)  # But for colours.


def test_a_pipe_gets_no_progress(user):
    assert "\x1b" not in user.trace(*SAXPY, DAWDLE, env={"TERM": "xterm"})


def test_ctrl_c_reaches_the_program_once(user):
    """The SIGUSR1 passes through gputrace after any second SIGINT would have."""
    block = "import signal; both = [signal.SIGINT, signal.SIGUSR1]; signal.pthread_sigmask(signal.SIG_BLOCK, both)"
    report = "info = signal.sigwaitinfo(both); print('got', info.si_signo, 'from', info.si_pid, flush=True)"
    terminal = Terminal(user, ["run", "--no-progress", *user.fake(block, SAY_READY, report, report, *SAXPY)])
    terminal.wait_for("ready")
    terminal.job.send_signal(signal.SIGSTOP)
    os.waitpid(terminal.job.pid, os.WUNTRACED)
    os.write(terminal.keyboard, b"\x03")
    terminal.wait_for(f"got {signal.SIGINT} from 0")
    terminal.job.send_signal(signal.SIGUSR1)
    terminal.job.send_signal(signal.SIGCONT)
    assert terminal.finish() == 0
    assert f"got {signal.SIGUSR1} from {terminal.job.pid}" in terminal.shown
    assert user.stored("SELECT state, launch_count FROM sessions") == [("complete", 3)]


def test_a_hang_up_reaches_the_program(user):
    terminal = Terminal(user, ["run", *user.fake(*SAXPY, SAY_READY, "import signal; signal.pause()")])
    terminal.wait_for("ready")
    os.close(terminal.keyboard)
    assert terminal.job.wait(PATIENCE_S) == -signal.SIGHUP
    assert user.stored("SELECT state, launch_count FROM sessions") == [("interrupted", 3)]
