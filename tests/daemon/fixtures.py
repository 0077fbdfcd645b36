"""The fixtures of the daemon's tests, which the schema's use too."""

import random
import subprocess
import tempfile
from pathlib import Path

import pytest
from daemon.access_model import gather
from daemon.harness import Daemons


@pytest.fixture
def folder():
    """Not tmp_path, which can be too long for a socket's address."""
    with tempfile.TemporaryDirectory(prefix="gputrace-") as name:
        yield Path(name).resolve()


@pytest.fixture
def daemons(build_dir, folder):
    daemons = Daemons(build_dir / "daemon" / "gputraced", folder)
    yield daemons
    daemons.stop()


@pytest.fixture
def daemon(daemons):
    return daemons.private()


@pytest.fixture(scope="session")
def encode_chunk(build_dir):
    def encode(accesses):
        text = "".join(access.line() for access in accesses).encode()
        options = ["--stamped"] if accesses and accesses[0].stamp else []
        data = subprocess.check_output([build_dir / "tests" / "daemon" / "chunk-tool", *options], input=text)
        return {"record_count": len(accesses), "data": data}

    return encode


@pytest.fixture(scope="session")
def five_records(encode_chunk):
    return encode_chunk(gather(random.Random(1), 5))
