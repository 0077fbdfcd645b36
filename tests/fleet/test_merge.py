"""A merged file holds what its inputs did, once, and a bad input costs nothing."""

import os
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from client.user import assert_refused
from daemon.harness import query
from fleet.traces import CODE, add_symbols, store_sessions

from daemon import messages as m

SHARED = {f"stored_{name}" for name in ("devices", "kernels", "layouts", "instructions", "basic_blocks", "edges")}
SHARED |= {f"stored_{name}" for name in ("line_tables", "frames", "source_files", "source_lines")}


def contents(database):
    """Every table's rows, with each reference replaced by the row that it names, and so without any id."""
    tables, by_id = {}, {}
    with closing(sqlite3.connect(database)) as db:
        for (table,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"):
            parents = dict(db.execute("SELECT `from`, `table` FROM pragma_foreign_key_list(?)", [table]))
            columns = db.execute("SELECT name, name = 'id' AND pk = 1 FROM pragma_table_info(?)", [table]).fetchall()
            tables[table] = Counter()
            for row in db.execute(f"SELECT * FROM {table}"):
                values = [
                    by_id[parents[name], value] if name in parents and value is not None else value
                    for (name, is_id), value in zip(columns, row, strict=True)
                    if not is_id
                ]
                by_id[table, row[0]] = tuple(values)
                tables[table][tuple(values)] += 1
    return tables


def union(*databases):
    total = {}
    for database in databases:
        for table, rows in contents(database).items():
            before = total.get(table, Counter())
            total[table] = before | rows if table in SHARED else before + rows
    return total


def snapshot(database, copy):
    with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(copy)) as target:
        source.backup(target)
    return copy


def merge(user, *inputs, output="gputrace.db"):
    result = user("merge", "-o", output, *inputs)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    return result.stderr.removeprefix(f"gputrace: {output}: ").strip()


@pytest.fixture
def pair(user, daemons, encode_chunk):
    return [
        store_sessions(daemons, encode_chunk, user.folder / name, *seeds)
        for name, seeds in [("a.db", [1, 2]), ("b.db", [3])]
    ]


def test_every_table_is_merged(user, pair):
    empty = [table for table, rows in contents(pair[0]).items() if not rows]
    assert not empty, "a new table needs rows in traces.py, and a line in client/merge/tables.c"
    before = [path.read_bytes() for path in pair]
    assert merge(user, "a.db", "b.db") == "3 sessions added, 0 updated, 0 already there"
    assert user.files() == ["a.db", "b.db", "gputrace.db"]
    assert [path.read_bytes() for path in pair] == before
    assert contents(user.database) == union(*pair)
    accesses = "SELECT pid, a.block, a.seq, lane, address FROM lane_accesses a, launches l, processes p "
    accesses += "WHERE l.id = launch_id AND p.id = process_id ORDER BY 1, 2, 3, 4"
    a, b, both = (
        user.output("query", "--db", name, "--format", "csv", accesses).splitlines()[1:]
        for name in ("a.db", "b.db", "gputrace.db")
    )
    assert a and both == a + b


def test_every_id_is_a_declared_reference(pair):
    """Merge renumbers only those."""
    undeclared = """SELECT DISTINCT c.name FROM sqlite_schema t, pragma_table_info(t.name) c
        WHERE t.type = 'table' AND c.name GLOB '*_id'
        AND c.name NOT IN (SELECT `from` FROM pragma_foreign_key_list(t.name)) ORDER BY 1"""
    assert query(pair[0], undeclared) == [("graph_id",), ("job_id",), ("run_id",)]


def test_it_can_be_repeated_by_any_route(user, pair):
    merge(user, "b.db", "a.db", "b.db", output="other.db")
    merge(user, "a.db")
    assert merge(user, "other.db") == "1 session added, 0 updated, 2 already there"
    assert merge(user, *user.files()) == "0 sessions added, 0 updated, 6 already there"
    assert contents(user.database) == union(*pair)


def test_merges_at_once_add_each_session_once(user, pair):
    jobs = [user.start("merge", "-o", "gputrace.db", "a.db", "b.db") for _ in range(4)]
    assert [user.finish(job).returncode for job in jobs] == [0] * 4
    assert contents(user.database) == union(*pair)


def test_a_folder_of_ranks(user, pair):
    ranks = user.folder / "gputrace-77"
    ranks.mkdir()
    for path in pair:
        query(shutil.copy(path, ranks), "PRAGMA journal_mode = DELETE")
    (ranks / "notes.txt").write_text("not a rank")
    before = {path: path.read_bytes() for path in ranks.iterdir()}
    merge(user, "gputrace-77")
    assert contents(user.database) == union(*pair)
    assert {path: path.read_bytes() for path in ranks.iterdir()} == before


@pytest.fixture
def running(user, daemons):
    daemon = daemons.private(user.folder / "live.db")
    daemon.launcher = daemon.start_session()
    daemon.program = daemon.start_process(daemon.launcher)
    daemon.program.send(m.kernel(code=CODE), m.launch(0, counts=m.ONE_WARP), m.announce(1))
    daemon.wait_for("SELECT count(*) FROM launches", [(2,)])
    return daemon


def test_a_running_session_is_replaced_only_by_a_later_state(user, pair, running):
    snapshot(running.database, user.folder / "early.db")
    merge(user, "live.db", "b.db")
    running.program.send(m.positions(1, (0, 0, 0, 16, 1)))
    running.wait_for("SELECT count(*) FROM positions", [(1,)])
    assert merge(user, "live.db", "early.db", "live.db") == "0 sessions added, 1 updated, 2 already there"
    running.program.send(m.launch(1, counts=m.ONE_WARP))
    running.wait_for("SELECT sum(finished) FROM launches", [(2,)])
    assert merge(user, "live.db") == "0 sessions added, 1 updated, 0 already there"
    running.program.end_process()
    running.launcher.end_session()
    assert merge(user, "live.db", "early.db") == "0 sessions added, 1 updated, 1 already there"
    assert contents(user.database) == union(running.database, pair[1])
    assert user.stored("SELECT id, state FROM sessions") == [(1, "complete"), (2, "complete")]


def test_a_killed_daemons_session(user, daemons, running):
    running.kill()
    files = [running.database, user.folder / "live.db-wal"]
    before = [path.read_bytes() for path in files]
    merge(user, "live.db")
    assert [path.read_bytes() for path in files] == before
    daemons.private(running.database).trace()
    assert merge(user, "live.db") == "1 session added, 1 updated, 0 already there"
    assert user.stored("SELECT state FROM sessions") == [("truncated",), ("complete",)]
    assert contents(user.database) == contents(running.database)


def test_a_copy_taken_for_abandoned_is_still_replaced_and_replaces_nothing(user, daemons, running):
    merge(user, "live.db")
    daemons.private(user.database).trace()
    merge(user, "gputrace.db", output="live.db")
    running.program.send(m.launch(1, counts=m.ONE_WARP))
    running.program.end_process()
    running.launcher.end_session()
    merge(user, "live.db")
    assert user.stored("SELECT state, sum(warp_instructions) FROM sessions s, launches WHERE s.id = session_id") == [
        ("complete", 12)
    ]


@pytest.mark.parametrize("order", [["bare.db", "decoded.db"], ["decoded.db", "bare.db"]])
def test_a_kernel_has_its_code_if_any_input_does(user, daemons, order):
    daemons.private(user.folder / "bare.db").trace(m.kernel(code=None, registers=None))
    daemons.private(user.folder / "decoded.db").trace(m.kernel(code=CODE))
    merge(user, *order)
    merged, decoded = contents(user.database), contents(user.folder / "decoded.db")
    assert all(merged[table] == decoded[table] for table in SHARED)


ONLY_LINES, ONLY_SASS = {"sass": []}, {"instruction_stacks": [], "stacks": [], "files": []}
NO_TEXT = ONLY_LINES | {"files": [m.source_file(name, state="missing") for name in ("a.cu", "sys.h")]}


def test_symbols_that_an_input_gains_later_are_merged_too(user, daemons):
    source = user.folder / "a.db"
    daemons.private(source).trace(m.kernel(code=CODE), m.launch(0, counts=m.ONE_WARP))
    merge(user, "a.db")
    for symbols in NO_TEXT, ONLY_SASS, ONLY_LINES:
        add_symbols(daemons, source, **symbols)
        assert merge(user, "a.db") == "0 sessions added, 0 updated, 1 already there; 1 kernel gained symbols"
        assert contents(user.database) == contents(source)
    assert merge(user, "a.db") == "0 sessions added, 0 updated, 1 already there"


@pytest.mark.parametrize("order", [["lines.db", "sass.db"], ["sass.db", "lines.db"]])
def test_a_kernel_gets_lines_from_one_input_and_sass_from_another(user, daemons, order):
    for name, symbols in ("lines.db", ONLY_LINES), ("sass.db", ONLY_SASS), ("both.db", {}):
        daemons.private(user.folder / name).trace(m.kernel(code=CODE))
        add_symbols(daemons, user.folder / name, **symbols)
    merge(user, *order)
    merged, both = contents(user.database), contents(user.folder / "both.db")
    assert all(merged[table] == both[table] for table in SHARED)


def change(sql):
    return lambda path: query(path, sql)


def wipe_last_table(path):
    ((page, size),) = query(
        path, "SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = 'stored_allocations'"
    )
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)


@pytest.mark.parametrize(
    ("spoil", "phrase"),
    [
        (os.remove, "there is no database at a.db"),
        (lambda path: path.write_text(""), "is empty"),
        (lambda path: path.write_text("notes"), "not a gputrace database"),
        (lambda path: os.truncate(path, 100_000), "damaged"),
        (wipe_last_table, "damaged"),
        (change("PRAGMA user_version = 99"), "upgrade gputrace"),
        (change("UPDATE stored_copies SET device_id = 99 WHERE session_id = 2"), "device_id that is missing"),
        (change("UPDATE stored_kernels SET instruction_count = 7"), "contradicts"),
    ],
)
def test_a_bad_input_is_left_out_whole(user, pair, spoil, phrase):
    spoil(pair[0])
    result = user("merge", "-o", "gputrace.db", "b.db", "a.db", "b.db")
    error, outcome = result.stderr.splitlines()
    assert result.returncode == 1 and phrase in error and "a.db" in error and "--db" not in error
    assert outcome.endswith("1 session added, 0 updated, 1 already there; 1 input left out")
    assert contents(user.database) == contents(pair[1])


def test_refusals_make_and_change_no_file(user, pair):
    (user.folder / "notes").write_text("mine")
    (user.folder / "empty").mkdir()
    assert_refused(user("merge", "-o", "notes", "a.db", "b.db"), 1, "notes is not a gputrace database")
    assert_refused(user("merge", "-o", "no/all.db", "a.db", "b.db"), 1, "the folder no does not exist")
    assert_refused(user("merge", "-o", "all.db", "notes"), 1, "leave it out")
    assert_refused(user("merge", "-o", "all.db", "empty"), 1, "no *.db file")
    assert_refused(user("merge", "a.db", "b.db"), 2, "-o all.db")
    assert_refused(user("merge", "-o", "a.db"), 2, "to read")
    assert user.files() == ["a.db", "b.db", "empty", "notes"]
    assert (user.folder / "notes").read_text() == "mine"


def test_a_partly_removed_copy_gives_way_to_the_whole_one(user, running):
    running.program.end_process()
    running.launcher.end_session()
    snapshot(running.database, user.folder / "part.db")
    with closing(sqlite3.connect(user.folder / "part.db")) as db, db:
        db.execute(
            "INSERT INTO stored_diagnostics (session_id, severity, cause, count, message)"
            " VALUES (1, 'error', 'partly_removed', 1, '')"
        )
    assert merge(user, "part.db", "live.db", "part.db") == "1 session added, 1 updated, 1 already there"
    assert contents(user.database) == contents(running.database)
