"""At its size cap a session takes no more records, says which launches lack some, and keeps all else."""

import signal

import pytest
from daemon.access_model import record

from daemon import messages as m

LAUNCHES = "SELECT process_id, seq, records, records_lost, truncated FROM launches ORDER BY 1, 2"
CAUSES = "SELECT process_id, launch_id, cause, count FROM diagnostics ORDER BY 1"
SESSION = "SELECT state, record_count, lost_record_count FROM sessions"


def streamed(seq, *chunks, **fields):
    produced = sum(chunk["record_count"] for chunk in chunks) + fields.get("records_lost", 0)
    return [
        m.announce(seq),
        *[m.chunk(seq, chunk) for chunk in chunks],
        m.launch(seq, counts=m.ONE_WARP, records_produced=produced, **fields),
    ]


def test_later_chunks_are_lost_and_counts_go_on(daemon, five_records):
    launcher = daemon.start_session(max_bytes=5 * len(five_records["data"]) // 2)
    process = daemon.start_process(launcher)
    process.send(m.kernel(), *streamed(0, five_records), *streamed(1, *[five_records] * 4))
    process.receive("capped")
    process.send(*streamed(2, five_records, records_lost=7, truncated=True))
    process.send(*streamed(3, records_lost=100, truncated=True), m.launch(4, counts=m.ONE_WARP))
    process.end_process()
    launcher.end_session()

    assert daemon.query(LAUNCHES) == [
        *[(1, 0, 5, 0, 0), (1, 1, 10, 10, 1), (1, 2, 0, 12, 1)],
        *[(1, 3, 0, 100, 1), (1, 4, None, None, 0)],
    ]
    assert daemon.query("SELECT count(*) FROM stored_chunks") == [(3,)]
    assert daemon.query(CAUSES) == [(1, None, "size_cap", 3)]
    assert daemon.query(SESSION) == [("truncated", 15, 122)]
    assert daemon.query("SELECT DISTINCT launches, warp_count FROM instruction_counts") == [(5, 5)]


def test_each_process_of_the_session_is_told_once(daemon, five_records):
    launcher, other_launcher = daemon.start_session(max_bytes=1), daemon.start_session()
    idle, busy = daemon.start_process(launcher), daemon.start_process(launcher)
    stranger = daemon.start_process(other_launcher)
    busy.send(m.kernel(), *streamed(0, five_records, five_records))
    busy.receive("capped")
    late = daemon.start_process(launcher)
    idle.receive("capped")
    late.receive("capped")
    for process in (idle, busy, late, stranger):
        process.send(m.kernel(), *streamed(1, five_records))
        process.end_process()
    launcher.end_session()
    other_launcher.end_session()

    assert daemon.query(SESSION) == [("truncated", 5, 20), ("complete", 5, 0)]
    assert daemon.query("SELECT session_id, cause, count FROM diagnostics ORDER BY count") == [
        (1, "size_cap", launches) for launches in (1, 1, 2)
    ]


def test_a_process_that_is_its_own_launcher_is_told(daemon, five_records):
    process = daemon.start_session(max_bytes=0)
    process.send(m.process_start(), m.kernel(), *streamed(0, five_records))
    process.receive("capped")
    process.end_process()
    daemon.wait_for(SESSION, [("truncated", 0, 5)])


def test_a_session_that_reaches_its_cap_and_loses_nothing_is_complete(daemon, five_records):
    launcher = daemon.start_session(max_bytes=1)
    process = daemon.start_process(launcher)
    process.send(m.kernel(), *streamed(0, five_records), m.launch(1, counts=m.ONE_WARP))
    process.receive("capped")
    process.end_process()
    launcher.end_session()
    assert daemon.query(SESSION) == [("complete", 5, 0)]
    assert daemon.query(CAUSES) == []


@pytest.mark.parametrize(("death", "state"), [(signal.SIGSEGV, "crashed"), (signal.SIGINT, "interrupted")])
def test_a_launch_that_never_finishes_shows_its_loss(daemon, five_records, death, state):
    launcher = daemon.start_session(max_bytes=1)
    process = daemon.start_process(launcher)
    process.send(m.kernel(), m.announce(0), *[m.chunk(0, five_records)] * 3)
    process.receive("capped")
    process.end_process()
    launcher.end_session(signal=death, exit_status=128 + death)
    assert daemon.query(LAUNCHES) == [(1, 0, 5, 10, 1)]
    assert daemon.query(SESSION) == [(state, 5, 10)]


def test_the_rows_of_warps_count_towards_the_cap(daemon, encode_chunk):
    def starts(blocks):
        return encode_chunk([record(block, 0, 0, {0: 0}, part=0, stamp=(1000, 0)) for block in blocks])

    first, second = starts(range(1000)), starts(range(1000, 2000))
    launcher = daemon.start_session(max_bytes=10 * len(first["data"]))
    process = daemon.start_process(launcher)
    process.send(m.kernel(), m.announce(0), m.chunk(0, first, kind=m.WARPS), m.chunk(0, second, kind=m.WARPS))
    process.receive("capped")
    process.send(m.launch(0, records_produced=2000))
    process.end_process()
    launcher.end_session()
    assert daemon.query("SELECT count(*) FROM warps") == [(1000,)]
    assert daemon.query(SESSION) == [("truncated", 1000, 1000)]
