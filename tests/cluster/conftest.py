import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from client.conftest import bundle, user  # noqa: F401
from cluster.servers import Slurm, Sshd
from daemon.fixtures import daemons, folder  # noqa: F401

RANK_VARIABLES = ("RANK", "OMPI_", "PMI_", "PMIX_")


@pytest.fixture(autouse=True)
def outside_any_job(user):  # noqa: F811
    for name in [name for name in user.environment if name.startswith(RANK_VARIABLES)]:
        del user.environment[name]


@pytest.fixture(scope="session")
def sshd():
    with tempfile.TemporaryDirectory(prefix="gputrace-") as name:
        server = Sshd(Path(name))
        yield server
        server.stop()


@pytest.fixture
def ssh_user(user, sshd, folder):  # noqa: F811
    """The nodes have a TMPDIR of their own."""
    user.node_temporary = folder / "node-tmp"
    user.node_temporary.mkdir()
    kept = ("PYTHONPATH", "LC_ALL", "ASAN_OPTIONS", "UBSAN_OPTIONS")
    variables = {name: user.environment[name] for name in kept if name in user.environment}
    variables |= {"HOME": user.folder, "TMPDIR": user.node_temporary}
    user.environment["GPUTRACE_SSH"] = sshd.command(folder / "ssh config", variables)
    return user


@pytest.fixture(scope="session")
def slurm():
    if os.geteuid() != 0 or subprocess.run(["unshare", "-n", "-u", "true"], capture_output=True).returncode:
        pytest.skip("Slurm needs root, and a network namespace")
    with tempfile.TemporaryDirectory(prefix="gputrace-") as name:
        cluster = Slurm(Path(name))
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()
