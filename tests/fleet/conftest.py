from client.conftest import bundle, user  # noqa: F401
from daemon.fixtures import daemons, encode_chunk, folder  # noqa: F401
