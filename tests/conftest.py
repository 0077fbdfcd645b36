"""Fixtures and rules that every whole-program test shares."""

import json
import os
import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("faults.ledger")

REPOSITORY = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def build_dir() -> Path:
    """The meson build folder whose programs are under test."""
    return Path(os.environ.get("GPUTRACE_BUILD", REPOSITORY / "build")).resolve()


@pytest.fixture(scope="session")
def bundle_dir() -> Path:
    """What scripts/bundle wrote: the programs as users get them, without sanitizers."""
    return Path(os.environ.get("GPUTRACE_BUNDLE", REPOSITORY / "dist")).resolve()


@pytest.fixture(scope="session")
def toolkit(build_dir) -> Path:
    """The CUDA toolkit that the build uses."""
    options = json.loads((build_dir / "meson-info" / "intro-buildoptions.json").read_text())
    return next(Path(option["value"]) for option in options if option["name"] == "cuda-home")


def has_gpu() -> bool:
    """The driver makes a device file for each GPU. WSL has one for all of them, and its own copy of the driver."""
    return any(Path("/dev").glob("nvidia[0-9]*")) or Path("/usr/lib/wsl/lib/libcuda.so.1").exists()


def pytest_sessionstart() -> None:
    """nohup, and a shell's background jobs, ignore signals that the tests send. A handler is not inherited."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("needs an NVIDIA GPU")
    if item.get_closest_marker("servers") and os.environ.get("GPUTRACE_TEST_SERVERS") != "1":
        pytest.skip("needs servers, which scripts/test --all installs")
