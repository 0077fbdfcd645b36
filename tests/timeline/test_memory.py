"""Allocations and copies, from the driver's calls and CUPTI's records to their views."""

import json
import re
import subprocess
from pathlib import Path

from client.user import facts

KINDS = [
    *["device", "managed", "pinned", "pitched", "pinned", "registered", "stream_ordered", "stream_ordered"],
    *["mapped", "mapped", "graph", "graph", "graph"],
]
LIVE = "SELECT kind FROM allocations WHERE end_ns IS NULL ORDER BY id"


def test_each_kind_of_allocation_and_no_failed_call(user, trace):
    summary = trace("init push allocate").stderr
    assert user.stored("SELECT address, size, kind, range_id, end_ns FROM allocations ORDER BY id") == [
        (size * 0x1000, size, kind, 1, None) for size, kind in enumerate(KINDS, 1)
    ]
    devices = "SELECT size, name FROM allocations JOIN devices AS d ON d.id = device_id"
    assert dict(user.stored(devices)) == {1: "second", 2: "second", 4: "second", 7: "first", 11: "first"}
    assert facts(summary, "Memory") == ["13 allocations, of 91 B in all"]


def test_each_kind_of_free(user, trace):
    trace("init allocate free")
    assert user.stored(LIVE) == [("graph",)] * 3
    assert user.stored("SELECT count(*) FROM allocations WHERE end_ns > start_ns") == [(10,)]


def test_pools_and_mappings_outlast_their_context(user, trace):
    trace("init allocate destroy=1 allocate destroy=0")
    assert [kind for (kind,) in user.stored(LIVE)] == KINDS[6:] + KINDS


def test_a_call_site_leads_addr2line_to_the_call(user, trace, program):
    trace("init allocate")
    [(site,)] = user.stored("SELECT call_site FROM allocations WHERE size = 1")
    first, second, *_ = site.split(" < ")
    assert re.fullmatch(r"timeline-program\+0x\w+ \(main\)", second), site
    module, offset = first.split("+")
    place = subprocess.check_output(["addr2line", "-e", program.with_name(module), offset], text=True)
    line = int(re.search(r"program\.c:(\d+)", place)[1])
    assert "looks for this line" in Path(__file__).with_name("program.c").read_text().splitlines()[line - 1]


def test_a_reused_address_is_paired_with_each_of_its_frees(user, trace):
    trace("init churn=20000")
    sql = "SELECT end_ns BETWEEN start_ns AND lead(start_ns, 1, end_ns) OVER (ORDER BY id) FROM allocations"
    assert user.stored(sql) == [(1,)] * 20000
    assert user.stored("SELECT count(*) < 4 FROM stored_call_sites") == [(1,)]


def test_allocations_that_nothing_takes_are_counted(user, trace):
    result = trace("init pause churn=60000 resume", env={"GPUTRACE_STALL_MS": "3000"}, allocations_lost=...)
    stored = user.stored("SELECT count(*) + count(end_ns) FROM allocations")
    assert stored == [(120000 - result.causes["allocations_lost"],)]


def test_copies_peer_copies_and_memsets(user, trace):
    summary = trace("init copies").stderr
    assert user.stored("SELECT kind, source, destination, size, value, stream, range_id, duration_ns FROM copies") == [
        ("host_to_device", "pinned", "device", 1, None, 7, 1, 30),
        ("peer", "device", None, 2, None, 0, None, None),
        ("memset", None, "managed", 3, 171, 0, None, None),
    ]
    devices = "SELECT device_id, source_device_id, destination_device_id FROM copies"
    assert user.stored(devices) == [(1, None, None), (2, 2, 1), (1, None, None)]
    assert (facts(summary, "Copies"), facts(summary, "Memsets")) == (["2, of 3 B in 30 ns"], ["1, of 3 B"])


def test_the_injectors_own_copies_are_left_out_and_none_of_the_programs(user, trace):
    trace("init mixed")
    assert user.stored("SELECT size, graph_id, range_id FROM copies") == [(1, 5, None), (1, None, None)]


def test_an_import_reaches_to_the_end_of_its_allocation(user, trace):
    trace("init import")
    assert user.stored("SELECT kind, address, size FROM allocations") == [("imported", 0x1F00, 0x100)]


def test_copies_are_never_dropped(user, trace):
    trace("init many_copies=150000")
    assert user.stored("SELECT count(*) FROM copies") == [(150000,)]


def test_a_session_narrows_each_view(user, trace):
    trace("init copies")
    trace("init allocate")
    trace("init nesting")
    sql = "SELECT " + ", ".join(
        f"(SELECT count(*) FROM {view})" for view in ("copies", "allocations", "ranges", "devices")
    )
    for session, counts in (("1", [3, 0, 1, 2]), ("2", [0, 13, 0, 2]), ("3", [0, 0, 5, 0])):
        [row] = json.loads(user.output("query", "--session", session, "--format", "json", sql))
        assert list(row.values()) == counts, session
