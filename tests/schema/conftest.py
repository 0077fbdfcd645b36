import json
import os
import re
import subprocess

import pytest
from daemon.fixtures import daemon, daemons, encode_chunk, five_records, folder  # noqa: F401


@pytest.fixture(scope="session")
def shell(build_dir):
    extension = build_dir / "schema" / "gputrace-sqlite.so"
    # An extension built with ASan needs that loaded ahead of its host.
    sanitizer = re.findall(r"/\S*libasan\S*", subprocess.check_output(["ldd", extension], text=True))
    environment = os.environ | {"LD_PRELOAD": " ".join(sanitizer)}

    def run(database, sql, *, load=True):
        """Returns the rows, or the error's text."""
        command = ["sqlite3", "-init", os.devnull, "-json", database, *([f".load '{extension}'"] if load else []), sql]
        result = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        if result.returncode:
            return result.stderr
        return json.loads(result.stdout or "[]", object_pairs_hook=lambda row: tuple(value for _, value in row))

    return run
