from daemon.fixtures import daemon, daemons, encode_chunk, five_records, folder  # noqa: F401
