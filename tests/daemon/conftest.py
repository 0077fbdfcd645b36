from daemon.fixtures import daemon, daemons, encode_chunk, folder  # noqa: F401
