import tempfile
from pathlib import Path

import pytest
from client.ptrace.ptrace_bench import Bench


@pytest.fixture
def bench(build_dir, monkeypatch):
    """Its folder is open to other user ids."""
    with tempfile.TemporaryDirectory(prefix="gputrace-") as name:
        folder = Path(name)
        folder.chmod(0o777)
        monkeypatch.setenv("GPUTRACE_SOCKET", str(folder / "no-service"))
        bench = Bench(build_dir / "tests" / "client" / "ptrace", folder)
        yield bench
        bench.close()
