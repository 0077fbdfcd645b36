"""What the daemon makes of each warp's records, and of where warps are while a launch runs."""

import random

import pytest
from daemon.access_model import record

from daemon import messages as m

START, EXIT, GONE = range(3)
WARPS = "SELECT block, warp, sm, start_ns, end_ns, instructions FROM warps ORDER BY 1, 2"
POSITIONS = "SELECT launch_id, block, warp, sm, pc, mask, time_ns FROM positions ORDER BY 1, 2, 3, 5"


def life(block, warp, sm, time_ns, *departures):
    """A warp's records, 10 ns apart. Each departure is each leaving lane's share of the instructions."""
    parts = [(START, {lane: 0 for shares in departures for lane in shares})]
    for shares in departures:
        held = {lane: share for lane, share in shares.items() if share}
        parts += [(EXIT, held)] if held else []
        parts += [(GONE, dict.fromkeys(shares, 0))]
    return [
        record(block, warp, 80, dict(sorted(values.items())), part, stamp=(time_ns + 10 * step, sm))
        for step, (part, values) in enumerate(parts)
    ]


def test_warps_are_put_together_across_chunks(daemon, encode_chunk):
    rng, lives, expected = random.Random(2), [], []
    for block, warp in [(block, warp) for block in [*range(40), 2**32 - 1] for warp in (0, 1, 31)]:
        lanes, ways = rng.sample(range(32), rng.choice([3, 32])), rng.randint(1, 3)
        shares = {lane: rng.choice([0, 0, 7, 2**33]) for lane in lanes}
        sm, start_ns = rng.randrange(132), rng.randrange(2**60)
        lives.append(life(block, warp, sm, start_ns, *[{n: shares[n] for n in lanes[i::ways]} for i in range(ways)]))
        expected.append((block, warp, sm, start_ns - 500, lives[-1][-1].stamp[0] - 500, sum(shares.values())))
    turns = [iterator for records in lives for iterator in [iter(records)] * len(records)]
    rng.shuffle(turns)
    stream = [next(turn) for turn in turns]
    chunks = [m.chunk(0, encode_chunk(stream[i : i + 100]), kind=m.WARPS) for i in range(0, len(stream), 100)]
    daemon.trace(m.kernel(), m.announce(0), *chunks, m.launch(0, records_produced=len(stream), clock_offset_ns=-500))

    assert daemon.query(WARPS) == expected
    assert daemon.query("SELECT records, records_lost FROM launches") == [(len(stream), 0)]


def test_shares_that_follow_a_pattern_are_summed(daemon, encode_chunk):
    same, rising = life(0, 0, 0, 0, dict.fromkeys(range(32), 5)), life(1, 0, 0, 0, {n: n + 1 for n in range(32)})
    same[1].pattern, rising[1].pattern = (5, 0, 0), (5, 1, 0)
    daemon.trace(m.kernel(), m.announce(0), m.chunk(0, encode_chunk(same + rising), kind=m.WARPS), m.launch(0))
    assert daemon.query("SELECT instructions FROM warps ORDER BY block") == [(32 * 5,), (32 * 33 // 2,)]


def test_a_warp_that_has_not_ended_or_lost_records_has_no_end(daemon, encode_chunk):
    whole, running, headless, holed = (life(block, 0, 9, 100, {0: 3}, {1: 4}) for block in range(4))
    stream = whole + running[:3] + headless[1:] + holed[:1] + holed[3:]
    daemon.trace(m.kernel(), m.announce(0), m.chunk(0, encode_chunk(stream), kind=m.WARPS))
    assert daemon.query(WARPS) == [
        (0, 0, 9, 100, 140, 7),
        (1, 0, 9, 100, None, None),
        (2, 0, 9, None, None, None),
        (3, 0, 9, 100, None, None),
    ]


@pytest.mark.parametrize(
    ("part", "stamp", "damage", "reason"),
    [
        (START, None, {}, "no stamp"),
        (3, (1, 1), {}, "unknown part"),
        (START, (1, 1), {"record_count": 3}, "damaged"),
        (START, (1, 1), {"data": b"\2junk"}, "damaged"),
    ],
)
def test_a_bad_chunk_of_warps_leaves_no_rows(daemon, encode_chunk, part, stamp, damage, reason):
    chunk = encode_chunk([record(0, 0, 0, {0: 0}, START, stamp), record(1, 0, 0, {0: 0}, part, stamp)])
    launcher = daemon.start_session()
    process = daemon.start_process(launcher)
    assert reason in process.refusal(m.kernel(), m.announce(0), m.chunk(0, chunk, kind=m.WARPS, **damage))
    launcher.end_session()
    assert daemon.query(WARPS) == []


def test_a_launchs_records_are_those_of_every_kind(daemon, encode_chunk):
    one = encode_chunk([record(0, 0, 0, {0: 0}, START, stamp=(1, 1))])
    kinds = [m.ACCESSES, m.BLOCKS, m.VALUES, m.WARPS, m.EVENTS]
    daemon.trace(m.kernel(), m.announce(0), *[m.chunk(0, one, kind=k) for k in kinds], m.launch(0, records_produced=6))
    assert daemon.query("SELECT records, records_lost FROM launches") == [(5, 1)]
    assert daemon.query("SELECT kind FROM stored_chunks") == [(kind,) for kind in kinds if kind != m.WARPS]


def test_positions_are_readable_while_a_launch_runs_and_only_the_latest(daemon):
    process = daemon.start_process(daemon.start_session())
    process.send(m.kernel(), m.announce(0), m.announce(1), m.positions(1, (5, 0, 1, 0, 1)))
    process.send(m.positions(0, *[(block, 0, 3, 0, 2**32 - 1) for block in range(70)]))
    daemon.wait_for("SELECT launch_id, count(*) FROM positions GROUP BY 1", [(1, 70), (2, 1)])
    process.send(m.positions(0, (7, 1, 3, 16, 0xFFFF0000), (7, 1, 3, 80, 0xFFFF), time_ns=6000))
    daemon.wait_for(
        POSITIONS, [(1, 7, 1, 3, 16, 0xFFFF0000, 6000), (1, 7, 1, 3, 80, 0xFFFF, 6000), (2, 5, 0, 1, 0, 1, 5000)]
    )


@pytest.mark.parametrize("is_late", [False, True])
def test_positions_stay_only_for_a_launch_that_was_not_seen_to_end(daemon, is_late):
    positions = [m.positions(seq, (seq, 0, 3, 16, 1)) for seq in range(3)]
    ends = [m.launch(0, end_ns=7000), m.launch(1)]
    daemon.trace(m.kernel(), *map(m.announce, range(3)), *(ends + positions if is_late else positions + ends))
    assert daemon.query("SELECT block FROM positions ORDER BY 1") == [(1,), (2,)]
