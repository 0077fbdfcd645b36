"""The units, as systemd's own tools judge them, and the daemon under socket activation."""

import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from daemon.harness import PATIENCE_S

from daemon import messages as m

pytestmark = pytest.mark.servers
UNITS = Path(__file__).resolve().parents[2] / "systemd"


def analyze(*words):
    return subprocess.run(["systemd-analyze", *words], capture_output=True, text=True, timeout=PATIENCE_S)


@pytest.fixture
def root(build_dir, folder):
    """A system with the units installed, and what they refer to."""
    shutil.copytree("/lib/systemd/system", folder / "lib/systemd/system", symlinks=True)
    for source, place in [
        (UNITS / "gputraced.service", "usr/local/lib/systemd/system"),
        (UNITS / "gputraced.socket", "usr/local/lib/systemd/system"),
        (build_dir / "daemon" / "gputraced", "usr/local/bin"),
        (shutil.which("kill"), "usr/bin"),
    ]:
        (folder / place).mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / place)
    return folder


def test_the_units_verify(root):
    command = ["verify", "--recursive-errors=no", f"--root={root}", "gputraced.service", "gputraced.socket"]
    result = analyze(*command)
    assert (result.returncode, result.stderr) == (0, "")
    (root / "usr/local/bin/gputraced").unlink()
    assert analyze(*command).returncode != 0


def test_the_service_is_exposed_no_more_than_2_of_10():
    result = analyze("security", "--offline=true", UNITS / "gputraced.service")
    assert float(re.search(r"Overall exposure level for gputraced.service: ([\d.]+)", result.stdout)[1]) <= 2.0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can own a new system's files")
def test_sysusers_makes_the_units_user(folder):
    (folder / "etc").mkdir()
    subprocess.run(["systemd-sysusers", f"--root={folder}", UNITS / "gputrace.sysusers"], check=True)
    user = re.search(r"(?m)^User=(.*)", (UNITS / "gputraced.service").read_text())[1]
    assert re.fullmatch(rf"{user}:x:[1-9]\d*:.*/nologin\n", (folder / "etc/passwd").read_text())


def test_it_is_activated_by_its_socket_and_reports_to_its_manager(daemons, folder):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(folder / "notify"))
        manager.settimeout(PATIENCE_S)

        def await_notice(notice):
            while not manager.recv(4096).startswith(notice):
                pass

        variables = [f"NOTIFY_SOCKET={folder}/notify", "WATCHDOG_USEC=200000", "JOURNAL_STREAM=1:2"]
        prefix = ["systemd-socket-activate", "-l", folder / "activated.sock", *[f"-E{pair}" for pair in variables]]
        service = daemons.spawn_service(prefix=prefix, socket_path=folder / "unused.sock")
        service.socket_path = folder / "activated.sock"
        service.await_line("Listening on")
        service.trace(m.kernel(), m.launch(0))
        assert service.await_line("is ready").startswith("<6>")
        for notice in (b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"):
            await_notice(notice)
        service.process.send_signal(signal.SIGHUP)
        await_notice(b"RELOADING=1")
        await_notice(b"READY=1")
        service.start_process(service.start_session()).send(m.kernel(), m.launches(range(500)))
        service.process.terminate()
        await_notice(b"STOPPING=1")
    assert service.wait()[0] == 0
    assert service.query("SELECT state, launch_count FROM sessions") == [("complete", 1), ("interrupted", 500)]
    assert service.socket_path.exists() and not (folder / "unused.sock").exists()
