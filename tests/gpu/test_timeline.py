"""The allocations, copies and ranges of programs/timeline.cu, and none of the injector's own."""

import re
import subprocess

import pytest

pytestmark = pytest.mark.gpu

BOTH = "counts,accesses"
TOUCHED = """
    SELECT kind, address, size FROM (SELECT DISTINCT launch_id, allocation_id FROM (
        SELECT launch_id, allocation_id FROM lane_accesses WHERE space = 'global'))
    JOIN launches AS l ON l.id = launch_id LEFT JOIN allocations AS a ON a.id = allocation_id ORDER BY seq"""
LAUNCH_RANGES = "SELECT name FROM launches LEFT JOIN ranges AS r ON r.id = range_id ORDER BY seq"


def printed(trace):
    return [
        (kind, int(address), int(size)) for kind, address, size in map(str.split, trace.process.stdout.splitlines())
    ]


def test_every_kind_of_allocation_holds_its_accesses(lab):
    trace = lab.trace("timeline", "allocations", "reuse", "reset", collect=BOTH)
    trace.assert_whole()
    expected = printed(trace)
    assert len({address for kind, address, _ in expected if kind == "stream_ordered"}) < 4, "no address was reused"
    assert trace.rows("SELECT kind, address, size FROM allocations ORDER BY id") == expected
    assert trace.rows("SELECT kind FROM allocations WHERE end_ns IS NULL") == []
    assert trace.decoded(TOUCHED) == expected

    [(site,)] = trace.rows("SELECT call_site FROM allocations WHERE size = 1001")
    offsets = re.findall(r"timeline\+(0x\w+)", site)
    assert site.startswith("timeline+"), site
    places = subprocess.check_output(["addr2line", "-fCie", lab.programs / "timeline", *offsets], text=True)
    assert "allocations()" in places, (site, places)


def test_copies_and_memsets(lab):
    trace = lab.trace("timeline", "copies", collect=BOTH)
    trace.assert_whole()
    assert trace.rows("SELECT size, kind, source, destination, value & 255, range_id FROM copies ORDER BY size") == [
        (1001, "host_to_device", "pageable", "device", None, 1),
        (1002, "device_to_host", "device", "pinned", None, None),
        (1003, "device_to_device", "device", "device", None, None),
        (1004, "memset", None, "device", 171, None),
        (1005, "host_to_device", "pinned", "device", None, None),
    ]
    after_kernel = "c.stream = l.stream AND c.start_ns > l.start_ns AND c.duration_ns > 0"
    assert trace.rows(f"SELECT size FROM copies AS c, launches AS l WHERE {after_kernel} ORDER BY c.start_ns") == [
        (size,) for size in range(1002, 1006)
    ]


def test_a_graphs_memory_copies_and_range(lab):
    trace = lab.trace("timeline", "graph", collect=BOTH)
    trace.assert_whole()
    assert trace.rows("SELECT size, graph_id > 0 FROM copies") == [(128, 1)] * 2
    assert trace.rows(LAUNCH_RANGES) == [("replays",)] * 2
    assert trace.decoded(TOUCHED) == printed(trace) * 2


@pytest.mark.parametrize(
    ("options", "selected"), [(["--range", "step", "--launches", "1"], [1]), (["--profiler-api"], [2, 3])]
)
def test_ranges_and_the_profiler_api_select_launches(lab, options, selected):
    trace = lab.trace("timeline", "ranges", options=options)
    assert (trace.process.returncode, trace.causes()) == (0, {}), trace.process.stderr
    assert trace.rows("SELECT name, parent_id, duration_ns > 0 FROM ranges") == [("outer", None, 1), ("step", 1, 1)]
    assert [name for (name,) in trace.rows(LAUNCH_RANGES)] == ["outer", "step", "step", "outer", None]
    assert [seq for (seq,) in trace.rows("SELECT seq FROM launches WHERE instrumented ORDER BY seq")] == selected
