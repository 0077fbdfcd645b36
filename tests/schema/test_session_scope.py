"""`gputrace query --session` narrows the tables of memory, warps, positions and probes."""

import json
import subprocess

from daemon.access_model import record

from daemon import messages as m

TABLES = ["memory_sites", "launch_memory", "warps", "thread_counts", "positions", "probe_counters"]


def test_a_session_sees_only_its_own_rows(build_dir, daemon, encode_chunk):
    for _ in range(3):
        daemon.trace(
            m.probe((m.COUNTER, 0, "hits")),
            m.kernel(code=m.code(memory_sites=[m.memory_site(16)])),
            m.announce(0),
            m.chunk(0, encode_chunk([record(0, 0, 0, {0: 0}, part=0, stamp=(1, 1))]), kind=m.WARPS),
            m.positions(0, (0, 0, 1, 16, 1)),
            m.launch(0, thread_instructions=[6], probe_counters=[1], **m.memory((1, 32, 128, 4, 4))),
        )
    for table in TABLES:
        key = "session_id" if table == "memory_sites" else "launch_id"
        command = [build_dir / "client" / "gputrace", "query", "--db", daemon.database, "--format", "json"]
        output = subprocess.check_output([*command, "--session", "2", f"SELECT {key} FROM {table}"])
        assert json.loads(output) == [{key: 2}], table
