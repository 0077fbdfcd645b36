import pytest
from client.user import User, make_bundle
from daemon.fixtures import daemons, encode_chunk, folder  # noqa: F401


@pytest.fixture(scope="session")
def bundle(build_dir, tmp_path_factory):
    return make_bundle(build_dir, tmp_path_factory.mktemp("bundle"))


@pytest.fixture
def user(bundle, folder):  # noqa: F811
    user = User(bundle / "bin" / "gputrace", folder)
    yield user
    user.end_jobs()
