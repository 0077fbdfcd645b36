import pytest
from client.user import User
from daemon.fixtures import daemons, folder  # noqa: F401
from injector.lab import Lab


@pytest.fixture
def lab(build_dir, folder):  # noqa: F811
    user = User(build_dir / "client" / "gputrace", folder)
    yield Lab(build_dir, user)
    user.end_jobs()


@pytest.fixture
def service(lab, daemons):  # noqa: F811
    started = daemons.service(socket_path=lab.user.environment["GPUTRACE_SOCKET"])
    lab.database = started.database
    return started
