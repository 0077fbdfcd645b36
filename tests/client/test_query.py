"""`gputrace query` and `gputrace sessions` print exactly what is stored, and change nothing."""

import csv
import io
import json

import pytest
from client.capture_file import session_capture
from client.user import ACCESS, SAXPY, assert_refused, cells

from daemon import messages

COUNT_TO = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT {}) "


def record(user, records):
    (user.folder / "c").write_bytes(session_capture(records))
    assert user("replay", "c").returncode == 0


def rows(user, *words, **keywords):
    return json.loads(user.output("query", "--format", "json", *words, **keywords))


@pytest.fixture
def reader(user):
    record(user, SAXPY)
    return user


def test_a_table_aligns_its_columns_and_cuts_nothing(reader):
    sql = "SELECT 'é漢' AS name, 5 AS n, printf('%.300c', 'x') AS x UNION ALL SELECT 'a' || char(10), 1000, NULL"
    lines = reader.output("query", sql, env={"COLUMNS": "20"}).splitlines()
    assert [line.rstrip() for line in lines] == ["name      n  x", "é漢       5  " + "x" * 300, "a\\x0a  1000  NULL"]


def test_json_keeps_types_and_every_digit(reader):
    sql = """SELECT 9223372036854775807 AS i, 0.1 + 0.2 AS r, 2.0 AS whole, -1e999 AS low, NULL AS n, x'00ff' AS b,
                    '"\\/é' || char(0, 10, 27) AS t, 1 AS id, 2 AS id"""
    [row] = rows(reader, sql)
    assert row == {
        "i": 2**63 - 1,
        "r": 0.1 + 0.2,
        "whole": 2.0,
        "low": float("-inf"),
        "n": None,
        "b": "00ff",
        "t": '"\\/é\0\n\x1b',
        "id": 1,
        "id:1": 2,
    }
    assert isinstance(row["whole"], float)


def test_csv_quotes_text_and_defuses_formulas_but_not_numbers(reader):
    sql = """SELECT 'f<a, b>' AS "a,b", 'say "hi"' || char(10) AS q, '=1+1' AS "=f", '@x' AS at, -3 AS n, -0.5 AS r"""
    assert list(csv.reader(io.StringIO(reader.output("query", "--format=CSV", sql)))) == [
        ["a,b", "q", "'=f", "at", "n", "r"],
        ["f<a, b>", 'say "hi"\n', "'=1+1", "'@x", "-3", "-0.5"],
    ]
    assert reader.output("query", "--format=csv", "SELECT NULL AS a, '' AS b") == 'a,b\n,""\n'
    assert reader.output("query", "--format=csv", "SELECT NULL AS a") == 'a\n""\n'


@pytest.mark.parametrize(("form", "output"), [("table", "id  seq\n"), ("csv", "id,seq\n"), ("json", "[]\n")])
def test_no_rows(reader, form, output):
    assert reader.output("query", "--format", form, "SELECT id, seq FROM launches WHERE 0") == output


def test_a_long_table_keeps_every_row(reader):
    words = reader.output("query", COUNT_TO.format(25000) + "SELECT n FROM c").split()
    assert [int(word) for word in words if word != "n"] == list(range(1, 25001))


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_an_endless_result_streams_and_stops_when_output_fails(reader, form):
    with open("/dev/full", "w") as full:
        result = reader("query", "--format", form, COUNT_TO.format(-1) + "SELECT n FROM c", stdout=full)
    assert (result.returncode, result.stderr) == (1, "gputrace: cannot write the output: No space left on device\n")


def test_an_error_after_some_rows_fails_and_leaves_json_open(reader):
    result = reader("query", "--format=json", COUNT_TO.format(3) + "SELECT json(iif(n = 3, '{', n)) FROM c")
    assert (result.returncode, result.stderr) == (1, "gputrace: bad SQL: malformed JSON\n")
    with pytest.raises(json.JSONDecodeError):
        json.loads(result.stdout)


def test_sql_comes_from_standard_input_as_windows_saves_it(reader):
    assert rows(reader, "-", typed="\ufeff-- how many\r\nSELECT count(*) AS n\r\nFROM launches; -- all\r\n") == [
        {"n": 3}
    ]
    assert_refused(reader("query", "-", typed="S\0E\0"), 1, "save it as UTF-8")
    assert_refused(reader("query", "-", typed=" " * (2**20 + 1)), 1, "1 MiB")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_saved_file_may_have_several_statements(reader, encoding):
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    sql = mark + "-- one; two\r\nSELECT 'é;' AS a;;\r\n/* then */ select count(*) AS n\r\nfrom launches;\r\n-- end"
    (reader.folder / "My report.SQL").write_bytes(sql.encode(encoding))
    for words in (["My report.SQL"], ["-f", "My report.SQL"]):
        assert reader.output("query", "--format=csv", *words) == 'a\n"é;"\n\nn\n3\n'
    with open(reader.folder / "My report.SQL") as file:
        assert reader.output("query", "--format=json", stdin=file) == '[\n{"a":"é;"}\n]\n[\n{"n":3}\n]\n'


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_comment_ends_with_its_line(reader, line_end):
    sql = "SELECT count(*) AS n, 'a\nb' AS text FROM launches -- the first\n\nWHERE seq = 0\n"
    (reader.folder / "q.sql").write_text(sql, newline=line_end)
    assert rows(reader, "q.sql") == [{"n": 1, "text": "a\nb"}]


def test_utf16_that_is_cut_short_is_refused(reader):
    (reader.folder / "q.sql").write_bytes("SELECT 12".encode("utf-16")[:-1])
    assert_refused(reader("query", "q.sql"), 1, "q.sql is not plain text")


def test_pragmas_that_only_read_are_answered(reader):
    assert rows(reader, "PRAGMA user_version") == [{"user_version": 1}]
    assert rows(reader, "PRAGMA table_info(bb_edges)") == rows(reader, "SELECT * FROM pragma_table_info('bb_edges')")


def test_only_a_table_shows_addresses_in_hex(reader):
    sql = "SELECT pc, max(pc), count(pc), 255 AS Mask, 1 << 40 AS address, NULL AS to_pc FROM instructions"
    assert cells(reader.output("query", sql).splitlines()[1]) == [
        *["0x0050", "0x0050", "6", "0x000000ff", "0x10000000000", "NULL"]
    ]
    assert reader.output("query", "--format=csv", sql).splitlines()[1] == f"80,80,6,255,{2**40},"


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_no_text_can_reorder_a_line(reader, form):
    text = "a\u202eb\u2066c\u200fd\u061c"
    output = reader.output("query", "--format", form, f"SELECT '{text}' AS t")
    assert output.isascii()
    if form == "json":
        assert json.loads(output) == [{"t": text}]


@pytest.mark.parametrize("space", "\u0085\u00a0\u1680\u2000\u2007\u200b\u2028\u2029\u202f\u205f\u2060\u3000\ufeff")
def test_a_pasted_space_does_not_turn_a_clause_into_an_alias(reader, space):
    sql = f"SELECT id -- it's\nFROM launches LIMIT{space}1"
    assert_refused(reader("query", sql), 1, "line 2", "no-break space", f"U+{ord(space):04X}")
    quoted = f"SELECT 'it''s{space}' AS \"a{space}\", 1 AS [b{space}] /*{space}*/ --{space}"
    assert json.loads(reader.output("query", "--format", "json", quoted)) == [
        {f"a{space}": f"it's{space}", f"b{space}": 1}
    ]


@pytest.mark.parametrize("ending", ["", "\n", "\r\n"])
def test_joined_files_may_each_start_with_a_byte_order_mark(reader, ending):
    sql = f"\ufeffSELECT 1 AS a;{ending}\ufeffSELECT 2 AS b;{ending}"
    assert reader.output("query", "--format=csv", sql).split() == ["a", "1", "b", "2"]


@pytest.mark.parametrize("before", ["1 /* one */", "(1)", "'1'", "1 \ufeff"])
def test_a_byte_order_mark_that_ends_no_word_is_a_space(reader, before):
    assert reader.output("query", "--format=csv", f"SELECT {before}\ufeffAS a,\ufeff2 AS b").split() == ["a,b", "1,2"]


@pytest.mark.parametrize("word", ["x", "x1", "x_", "x$", "\u00e9"])
def test_a_byte_order_mark_that_ends_a_word_is_refused(reader, word):
    assert_refused(reader("query", f"SELECT 1 AS {word}\ufeff"), 1, "line 1", "U+FEFF")


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_no_text_can_steer_a_terminal(reader, form):
    text = "'=a' || char(27, 7, 13, 127, 155, 0) || CAST(x'9bff' AS TEXT) || 'z'"
    output = reader.output("query", "--format", form, f'SELECT {text} AS "\x1b[2J\x9b"')
    assert output.replace("\n", "").isprintable() and "z" in output
    if form == "json":
        assert json.loads(output) == [{"\x1b[2J\x9b": "=a\x1b\a\r\x7f\x9b\0\ufffd\ufffdz"}]
    if form == "csv":
        assert list(csv.reader(io.StringIO(output)))[1] == [r"'=a\x1b\x07\x0d\x7f\xc2\x9b\x00\x9b\xffz"]


def test_session_narrows_every_table(user, encode_chunk):
    """A session among others must look as it does in a database of its own."""

    def records(name, launches):
        steps = [
            messages.device(name=name),
            messages.kernel(name=name, mangled_name=name),
            messages.diagnostic(),
        ]
        for seq in range(launches):
            steps += [messages.announce(seq), messages.chunk(seq, encode_chunk([ACCESS]))]
            steps += [messages.launch(seq, device_id=0, counts=messages.ONE_WARP, records_produced=1, records_lost=0)]
        return steps

    record(user, records("middle", 2))
    user.database.rename(user.folder / "alone.db")
    for name, launches in [("first", 1), ("middle", 2), ("final", 3)]:
        record(user, records(name, launches))

    tables = user("query", "SELECT * FROM nothing_").stderr.split("choose from ")[1].strip().split(", ")
    assert {"launches", "lane_accesses", "launch_counts", "bb_edges"} < set(tables)
    sql = "SELECT " + ", ".join(f"(SELECT count(*) FROM {table}) AS {table}" for table in tables)
    [alone] = rows(user, "--db", "alone.db", sql)
    assert rows(user, "--session", "2", sql) == [alone] != rows(user, sql)
    assert all(alone[table] for table in ["launches", "lane_accesses", "launch_counts", "devices", "diagnostics"])
    for name, expected in [("last", 3), ("last~0", 3), ("last~2", 1), ("2", 2)]:
        assert rows(user, "--session", name, "SELECT id FROM last_session") == [{"id": expected}]
    assert rows(user, "--session", "2", "SELECT DISTINCT launch_id FROM accesses WHERE launch_id >= 3") == [
        {"launch_id": 3}
    ]


@pytest.mark.parametrize(
    ("sql", "phrase"),
    [
        ("SELEKT 1", 'near "SELEKT": syntax error'),
        (".tables", "only in sqlite3"),
        ("SELECT * FROM launch", "no such table: launch; choose from accesses,"),
        ("SELECT nme FROM kernels", "no such column: nme"),
        ("SELECT * FROM launches WHERE id = $id", "parameter $id"),
        (" ; -- nothing", "empty"),
        ("SELECT 1; SELEKT 2", "statement 2: bad SQL"),
        ("SELECT 1; DROP VIEW launches", "statement 2: query only reads"),
        ("CREATE TEMP TABLE t AS SELECT 1", "only reads"),
        ("BEGIN", "only reads"),
        ("PRAGMA wal_checkpoint", "only reads"),
        ("PRAGMA Locking_Mode = EXCLUSIVE", "only reads"),
        ("PRAGMA hard_heap_limit(1)", "only reads"),
        ("SELECT load_extension('absent.so')", "only reads"),
        ("absent.sql", "cannot read absent.sql"),
        ("DELETE FROM launches", "only reads"),
        ("DELETE FROM stored_launches RETURNING id", "only reads"),
        ("DROP VIEW launches", "only reads"),
        ("PRAGMA journal_mode = DELETE", "only reads"),
        ("PRAGMA user_version = 9", "only reads"),
        ("VACUUM INTO 'copy.db'", "only reads"),
        ("ATTACH 'other.db' AS other", "only reads"),
    ],
)
def test_bad_sql_gets_one_message_and_changes_nothing(reader, sql, phrase):
    before = reader.database.read_bytes()
    assert_refused(reader("query", sql), 1, phrase)
    assert (reader.files(), reader.database.read_bytes()) == (["c", "gputrace.db"], before)


@pytest.mark.parametrize(
    ("words", "status", "phrase"),
    [
        (["query"], 2, "needs some SQL"),
        (["query", "--file", "gputrace.db"], 1, "name it with --db"),
        (["query", "SELECT", "1"], 2, "put the SQL in quotes"),
        (["query", "--format", "xml", "SELECT 1"], 2, "choose table, csv or json"),
        (["query", "--session", "1 OR 1", "SELECT 1"], 2, "names no session"),
        (["query", "--session", "last~", "SELECT 1"], 2, "names no session"),
        (["query", "--session", "9" * 20, "SELECT 1"], 2, "names no session"),
        (["query", "--session", "2", "SELECT 1"], 1, "has no session 2"),
        (["query", "--session", "last~1", "SELECT 1"], 1, "has no session last~1"),
        (["query", "--db", "typo.db", "SELECT 1"], 1, "there is no database at typo.db"),
        (["sessions", "gputrace.db"], 2, "name a database with --db"),
    ],
)
def test_bad_arguments_get_one_message(reader, words, status, phrase):
    assert_refused(reader(*words), status, phrase)
    assert reader.files() == ["c", "gputrace.db"]


def test_sessions_are_listed_for_people_and_for_programs(reader):
    lines = reader.output("sessions", env={"TZ": "UTC-2"}).splitlines()
    listed = dict(zip(cells(lines[0]), cells(lines[1]), strict=True))
    assert len(lines) == 2
    assert {"STARTED": "1970-01-01 02:00:00", "TIME": "8.00 us", "LAUNCHES": "3"}.items() <= listed.items()
    [session] = json.loads(reader.output("sessions", "--format", "json"))
    assert {"id": 1, "command": "./app", "start_ns": 1000, "state": "complete"}.items() <= session.items()


def test_a_damaged_chunk_is_blamed_and_not_the_file(user, encode_chunk):
    chunks = [(messages.announce(seq), messages.chunk(seq, encode_chunk([ACCESS]))) for seq in (0, 1)]
    record(user, [messages.kernel(), *chunks[0], *chunks[1]])
    user.stored("UPDATE stored_chunks SET data = substr(data, 1, length(data) - 1) WHERE launch_id = 1")
    result = user("query", "SELECT count(*) FROM accesses")
    assert_refused(result, 1, "accesses of launch 1 are damaged", "launch_id != 1", "trace the program again")
    assert "--db" not in result.stderr
    assert (
        user.output("query", "--format", "csv", "SELECT count(*) AS n FROM accesses WHERE launch_id != 1") == "n\n1\n"
    )
