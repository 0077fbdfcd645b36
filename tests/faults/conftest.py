from daemon.fixtures import daemons, encode_chunk, five_records, folder  # noqa: F401
from injector.conftest import lab  # noqa: F401
