import pytest
from attach.node import Node
from client.user import User, make_bundle
from daemon.fixtures import daemons, folder  # noqa: F401


@pytest.fixture
def node(build_dir, folder, daemons):  # noqa: F811
    """Its programs lie where other users can run them too."""
    folder.chmod(0o755)
    user = User(make_bundle(build_dir, folder / "bundle") / "bin" / "gputrace", folder)
    yield Node(user, daemons)
    user.end_jobs()


@pytest.fixture(params=["service", "private"])
def any_node(request, node):
    if request.param == "service":
        node.start_service()
    return node
