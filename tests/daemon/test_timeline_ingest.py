"""Ranges, copies and allocations, from the wire to their views."""

import pytest

from daemon import messages as m

ENDS = "SELECT end_ns FROM allocations ORDER BY id"


def test_a_launch_keeps_its_place_in_a_graph(daemon):
    daemon.trace(m.kernel(), m.launch(0, graph_id=3, graph_launch=0, graph_node=2**40), m.launch(1))
    assert daemon.query("SELECT graph_id, graph_launch, graph_node FROM launches") == [(3, 0, 2**40), (None,) * 3]


def test_a_range_is_found_whenever_it_arrives_and_only_in_its_own_process(daemon):
    users = m.timeline(m.copy(range_id=8), m.allocation(64, 8, 1, range_id=8))
    inner = m.nvtx_range(8, name="inner", domain="io", thread=77, parent_id=7)
    daemon.trace(m.kernel(), m.launch(0, range_id=8), users, m.timeline(inner, m.nvtx_range(7)))
    daemon.trace(m.kernel(), m.launch(0, range_id=8), users)
    assert daemon.query("SELECT id, name, domain, thread, parent_id FROM ranges") == [
        (1, "inner", "io", 77, 2),
        (2, "step", None, None, None),
    ]
    for view in ("launches", "copies", "allocations"):
        assert daemon.query(f"SELECT range_id FROM {view} ORDER BY id") == [(1,), (None,)], view


def test_a_range_that_is_sent_again_gets_its_end(daemon):
    daemon.trace(m.timeline(m.nvtx_range(1), m.nvtx_range(2)), m.timeline(m.nvtx_range(1, end_ns=2500)))
    assert daemon.query("SELECT id, end_ns, duration_ns FROM ranges") == [(1, 2500, 500), (2, None, None)]


def test_a_copy_names_its_devices(daemon):
    peer = m.copy(kind="peer", device_id=5, source_device_id=5, destination_device_id=0, start_ns=10, end_ns=14)
    daemon.trace(m.device(), m.device(id=5, uuid="GPU-2"), m.timeline(peer, m.copy(kind="memset", value=0)))
    assert daemon.query(
        "SELECT value, device_id, source_device_id, destination_device_id, duration_ns FROM copies"
    ) == [
        (None, 2, 2, 1, 4),
        (0, None, None, None, None),
    ]


def test_a_free_ends_only_what_was_allocated_before_it_at_that_address(daemon):
    daemon.trace(m.timeline(m.allocation(64, 8, 1)))
    again = m.allocation(64, 8, 30)
    daemon.trace(m.timeline(m.allocation(64, 1, 10), m.allocation(65, 8, 10), again, m.release(64, 20)))
    assert daemon.query(ENDS) == [(None,), (20,), (None,), (None,)]


def test_one_unmap_ends_every_mapping_in_its_bytes(daemon):
    mappings = [m.allocation(address, 100, 1, kind="mapped") for address in (0, 100, 200, 300)]
    daemon.trace(m.timeline(*mappings, m.release(100, 9, size=200)))
    assert daemon.query(ENDS) == [(None,), (9,), (9,), (None,)]


def test_a_contexts_end_frees_what_is_left_of_its_own(daemon):
    owned = [m.allocation(8 * i, 8, 1, context=context) for i, context in enumerate([5, 5, 6, None])]
    daemon.trace(m.timeline(*owned, m.release(8, 4), m.release(None, 9, context=5)))
    assert daemon.query(ENDS) == [(9,), (4,), (None,), (None,)]


def test_a_graphs_memory_outlasts_a_free(daemon):
    daemon.trace(m.timeline(m.allocation(64, 8, 1, kind="graph"), m.release(64, 2)))
    assert daemon.query(ENDS) == [(None,)]


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (m.copy(destination_device_id=3), "device 3, which was not sent"),
        (m.allocation(0, 1, 1, device_id=3), "device 3, which was not sent"),
        (m.allocation(2**63 - 4, 4, 1), "past address 2^63"),
        (m.allocation(2**64 - 4, 8, 1), "past address 2^63"),
        ({"call_site": {"id": 1, "frames": "other"}}, "sent twice"),
        ({}, "unknown kind"),
    ],
)
def test_a_bad_event_is_refused_and_earlier_ones_are_kept(daemon, event, reason):
    launcher = daemon.start_session()
    good = [{"call_site": {"id": 1, "frames": "app+0x10"}}, m.allocation(64, 8, 1, call_site_id=1)]
    assert reason in daemon.start_process(launcher).refusal(m.timeline(*good, event))
    launcher.end_session()
    assert daemon.query("SELECT address, call_site FROM allocations") == [(64, "app+0x10")]
