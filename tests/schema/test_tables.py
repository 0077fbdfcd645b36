"""The views and the decoded tables, as the stock sqlite3 shell gives them."""

import random
import re
from pathlib import Path

import pytest
from daemon.access_model import random_access
from daemon.harness import query

from daemon import messages as m

LAUNCHES = (1, 2, 3)
COLUMNS = "launch_id, block, warp, seq, pc, mask, space, kind, width"


@pytest.fixture
def traced(daemon, encode_chunk):
    """Three launches whose chunks arrive interleaved. Returns each warp's accesses, by launch id, block and warp."""
    rng, warps, chunks = random.Random(4), {}, []
    for launch_id in LAUNCHES * 3:
        accesses = [random_access(rng, rng.choice([0, 1, 64, 2**32 - 1]), rng.choice([0, 31])) for _ in range(40)]
        chunks.append(m.chunk(launch_id, encode_chunk(accesses)))
        for access in accesses:
            warps.setdefault((launch_id, access.block, access.warp), []).append(access)
    ends = [m.launch(n, records_produced=120, counts=m.counts((n, 32), (9, n), (2**40, 7), (0, 0))) for n in LAUNCHES]
    daemon.trace(m.kernel(), *map(m.announce, LAUNCHES), *chunks, *ends)
    return warps


def described(warps):
    for warp, accesses in sorted(warps.items()):
        for seq, access in enumerate(accesses):
            yield (*warp, seq, access.pc, access.mask, access.space, access.kind, access.width), access.addresses


def test_accesses_are_numbered_within_their_warp_across_chunks(daemon, shell, traced):
    assert shell(daemon.database, f"SELECT {COLUMNS}, address FROM accesses ORDER BY 1, 2, 3, 4") == [
        (*fields, addresses[min(addresses)]) for fields, addresses in described(traced)
    ]


def test_lane_accesses_have_each_active_lanes_address(daemon, shell, traced):
    assert shell(daemon.database, f"SELECT {COLUMNS}, lane, address FROM lane_accesses ORDER BY 1, 2, 3, 4, lane") == [
        (*fields, *lane) for fields, addresses in described(traced) for lane in addresses.items()
    ]


def test_launch_counts_have_a_row_for_each_instruction(daemon, shell, traced):
    assert shell(daemon.database, "SELECT pc, warp_count, thread_count FROM launch_counts WHERE launch_id = 2") == [
        *[(0, 2, 32), (16, 9, 2), (32, 9, 2)],
        *[(48, 2**40, 7), (64, 2**40, 7), (80, 0, 0)],
    ]


@pytest.mark.parametrize("table", ["accesses", "launch_counts"])
def test_conditions_mean_what_they_mean_on_a_plain_table(daemon, shell, traced, table):
    conditions = [
        *[f"launch_id {test}" for test in ("= 2", "= '2'", "= 2.5", "= NULL", "> 1.5", "< 'x'", "<= 2", "!= 2")],
        *["launch_id IN (3, 1, 3)", "launch_id BETWEEN 2 AND 9", "launch_id = 1 AND launch_id = 2"],
        *["launch_id = 1 OR launch_id < 3", "launch_id != 1 AND launch_id <> '3'", "launch_id != NULL"],
        "(launch_id = 1 AND pc = 16) OR (launch_id = 1 AND pc < 48) OR launch_id = 3",
    ]
    for condition in conditions:
        select = f"SELECT * FROM {{}} WHERE {condition} ORDER BY launch_id"
        copy = f"CREATE TEMP TABLE plain AS SELECT * FROM {table}"
        rows = shell(daemon.database, select.format(table))
        assert sorted(rows) == sorted(shell(daemon.database, f"{copy}; {select.format('plain')}")), condition
        assert rows == sorted(rows, key=lambda row: row[0])


@pytest.mark.parametrize(
    ("table", "rows", "damage"),
    [
        ("accesses", 120, "stored_chunks SET data = substr(data, 1, 50)"),
        ("accesses", 120, "stored_chunks SET record_count = 41"),
        ("launch_counts", 6, "stored_launch_counts SET counts = x'010200000000000000'"),
        ("launch_counts", 6, "stored_launch_counts SET guards = x'0101'"),
    ],
)
def test_a_damaged_launch_is_an_error_and_is_not_read_for_others(daemon, shell, traced, table, rows, damage):
    daemon.query(f"UPDATE {damage} WHERE launch_id = 2")
    count = f"SELECT count(*) FROM {table}"
    assert "of launch 2 are damaged" in shell(daemon.database, count)
    for others in (
        "WHERE launch_id = 3",
        "WHERE launch_id > 2",
        "WHERE launch_id IN (SELECT id FROM launches WHERE seq = 1)",
        "JOIN launches AS l ON l.id = launch_id WHERE l.seq = 3",
    ):
        assert shell(daemon.database, f"{count} {others}") == [(rows,)], others


def test_the_extension_says_when_the_file_is_not_for_it(daemon, shell):
    assert "needs a gputrace database" in shell(":memory:", "SELECT * FROM accesses")
    daemon.query("PRAGMA user_version = 1000")
    assert "newer format" in shell(daemon.database, "SELECT * FROM accesses")


def test_the_views_need_no_extension(daemon, shell):
    daemon.trace(m.kernel(), m.launch(0, counts=m.ONE_WARP))
    daemon.trace(m.kernel(), m.launches(range(5), counts=m.ONE_WARP))
    sql = "SELECT kernel_name, sum(warp_instructions) FROM launches WHERE session_id = (SELECT id FROM last_session)"
    assert shell(daemon.database, f"{sql} GROUP BY 1", load=False) == [("saxpy", 30)]


def test_the_manual_names_every_view_and_column(daemon, shell):
    manual = (Path(__file__).resolve().parents[2] / "docs" / "sql.md").read_text()
    sections = dict(re.findall(r"^### (.*)\n((?:(?!#).*\n)*)", manual, re.MULTILINE))
    views = [name for (name,) in query(daemon.database, "SELECT name FROM sqlite_master WHERE type = 'view'")]
    for table in [*views, "launch_counts", "launch_memory"]:
        [section] = [text for title, text in sections.items() if f"`{table}`" in title]
        columns = {name for (name,) in shell(daemon.database, f"SELECT name FROM pragma_table_info('{table}')")}
        assert columns, table
        assert columns <= set(re.findall(r"`(\w+)`", section)), table
