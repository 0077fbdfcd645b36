"""ClickHouse's views hold what SQLite's do, however often a push is repeated or cut off."""

import json
import os
import random
import signal
from collections import Counter
from pathlib import Path

import pytest
from client.user import assert_refused
from daemon.access_model import gather
from daemon.harness import query
from fleet.clickhouse import PASSWORD, USER, Relay, start_cluster, statements
from fleet.traces import CODE, ODD_TEXT, add_symbols, measured_launch, store_sessions

from daemon import messages as m

pytestmark = pytest.mark.servers

CREDENTIALS = {"CLICKHOUSE_USER": USER, "CLICKHOUSE_PASSWORD": PASSWORD, "no_proxy": "*"}
DEMO_CAPTURE = Path(__file__).resolve().parents[2] / "examples" / "demo.capture"
SUMMED = {
    "sessions": "launch_count record_count lost_record_count stored_bytes",
    "launches": "1 seq duration_ns finished records warp_instructions thread_instructions enabled_warp_instructions",
    "instruction_counts": "launches warp_count thread_count warp_count*pc",
    "memory_sites": "launches requests lanes bytes sectors ideal_sectors wavefronts ideal_wavefronts requests*pc",
    "diagnostics": "count",
    "accesses": "1 block seq pc mask width address%1000003",
}


def sums(view):
    return ", ".join(f"ifNull(sum({column}), 0)" for column in SUMMED[view].split())


def ask_sqlite(user, sql, database="gputrace.db"):
    return [tuple(row.values()) for row in json.loads(user.output("query", "--db", database, "--format", "json", sql))]


def assert_sums_equal(user, server, database="gputrace", views=SUMMED):
    for view in views:
        sql = f"SELECT {sums(view)} FROM {view}"
        assert server.query(sql, database) == ask_sqlite(user, sql), view


def start_push(user, url, *options, **variables):
    return user.start("push", "--clickhouse", url, *options, env=CREDENTIALS | variables)


def push(user, url, *options):
    result = user.finish(start_push(user, url, *options))
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    return result.stderr


def count(server, table):
    return server.query(f"SELECT count() FROM {table}")[0][0]


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    servers = start_cluster([tmp_path_factory.mktemp("clickhouse") for _ in range(2)])
    yield servers
    for server in servers:
        server.stop()


@pytest.fixture
def server(servers):
    servers[0].create_tables()
    return servers[0]


@pytest.fixture
def trace(user, daemons, encode_chunk):
    return store_sessions(daemons, encode_chunk, user.database, 1, 2, 3)


def test_two_pushes_store_each_row_once(user, trace, server):
    assert "3 sessions pushed" in push(user, server.url, "--accesses")
    assert "0 sessions pushed (0 rows, 0 B), 3 already there" in push(user, server.url, "--accesses")
    assert_sums_equal(user, server)
    assert count(server, "stored_launches") == 36

    shared = "kernel_name, seq, grid_x, block_x, duration_ns, finished, skip_reason, records, thread_instructions"
    theirs = f"SELECT host, pid, rank, device_uuid, range_name, {shared} FROM launches"
    ours = f"""SELECT host, pid, rank, (SELECT uuid FROM devices WHERE id = device_id),
        (SELECT name FROM ranges WHERE id = range_id), {shared} FROM launches, processes p WHERE p.id = process_id"""
    assert Counter(server.query(theirs)) == Counter(query(trace, ours))
    assert server.query("SELECT command FROM sessions ORDER BY host") == [(f"{n} {ODD_TEXT}",) for n in (1, 2, 3)]
    # The loop's branch was measured in two ways, of which only one had this guard.
    branch = (
        "SELECT DISTINCT launches, enabled_warp_count FROM instruction_counts WHERE kernel_name = 'saxpy' AND pc = 64"
    )
    assert server.query(branch) == [(3, None)]
    assert server.query("SELECT DISTINCT toString(day) FROM launches WHERE host = 'node1'") == [("2026-10-03",)]


def test_accesses_can_follow_and_a_merged_copy_adds_nothing(user, daemons, encode_chunk, trace, server):
    assert "1 session pushed" in push(user, server.url, "--session", "2")
    assert server.query("SELECT DISTINCT host FROM launches") == [("node2",)]
    push(user, server.url)
    assert count(server, "stored_accesses") == 0
    store_sessions(daemons, encode_chunk, user.folder / "first.db", 4)
    assert user("merge", "-o", "first.db", "gputrace.db").returncode == 0
    (user.folder / "first.db").replace(trace)
    push(user, server.url, "--accesses")
    assert_sums_equal(user, server)
    assert count(server, "stored_launches") == 48


def test_each_node_pushes_its_own_with_the_user_s_credentials(ssh_user, daemons, encode_chunk, server):
    for seed, node in enumerate(["n01", "n02"], 1):
        store_sessions(daemons, encode_chunk, ssh_user.folder / f"{node}.db", seed)
    options = ["--db", "%q{NODE}.db", "--accesses", "--host"]
    refused = ssh_user.finish(start_push(ssh_user, server.url, *options, "n01", CLICKHOUSE_PASSWORD="wrong"))
    assert refused.returncode == 1 and "refused the credentials" in refused.stderr, refused.stderr
    result = ssh_user.finish(start_push(ssh_user, server.url, *options, "n01,dead"))
    assert result.returncode == 1 and result.stderr.endswith("1 of 2 nodes failed: dead\n"), result.stderr
    said = sorted(push(ssh_user, server.url, *options, "n[01-02]").splitlines())
    assert "1 already there" in said[0] and "1 session pushed" in said[1], said
    assert ssh_user("merge", "-o", "gputrace.db", "n01.db", "n02.db").returncode == 0
    assert_sums_equal(ssh_user, server)


def test_two_shards(user, daemons, encode_chunk, servers, server):
    servers[1].create_tables()
    store_sessions(daemons, encode_chunk, user.database, *range(6))
    query(user.database, "UPDATE stored_sessions SET uuid = printf('%032x', id)")
    for entry in servers:
        push(user, f"{entry.url}/?database=gputrace_all", "--accesses")
        assert_sums_equal(user, entry, "gputrace_all")
    stored = [count(shard, "stored_launches") for shard in servers]
    assert all(stored) and sum(stored) == 72
    # As after a lost answer.
    server.execute("INSERT INTO stored_launches SELECT * FROM stored_launches", "gputrace")
    assert_sums_equal(user, servers[1], "gputrace_all", ["launches"])


def test_the_example_queries(user, daemons, servers, server, trace):
    servers[1].create_tables()
    daemons.private(trace).start_session(host="lost").end_session(exit_status=139, signal=11)
    push(user, f"{server.url}/?database=gputrace_all", "--accesses")
    answers = [server.query(sql, "gputrace_all") for sql in statements("queries.sql")]
    assert all(answers)
    ((name, launches, time_ns),) = query(
        trace, "SELECT kernel_name, count(*), sum(duration_ns) FROM launches GROUP BY 1 ORDER BY 3 DESC LIMIT 1"
    )
    assert answers[0][0] == (name, launches, pytest.approx(time_ns / 1e9), 3)
    for sql in statements("queries.sql"):
        server.query(sql)


def test_a_push_that_is_killed_midway_goes_on_from_there(user, daemons, encode_chunk, server):
    name = "wide" * 500
    chunk = m.chunk(0, encode_chunk(gather(random.Random(1), 5)))
    launches = [m.launches(range(first, first + 1000), counts=m.ONE_WARP) for first in range(1, 10_001, 1000)]
    daemons.private(user.database).trace(m.kernel(name=name), m.announce(0), chunk, *launches)

    def kill_at_first_batch(request):
        answer = request.forward(server)
        if request.table:
            assert PASSWORD.encode() not in Path(f"/proc/{user.jobs[-1].pid}/cmdline").read_bytes()
            os.kill(user.jobs[-1].pid, signal.SIGKILL)
        return answer

    with Relay(kill_at_first_batch) as relay:
        assert user.finish(start_push(user, relay.url, "--accesses")).returncode == -signal.SIGKILL
    assert 0 < count(server, "stored_launches") < 10_001
    assert count(server, "launches") == count(server, "sessions") == 0
    push(user, server.url, "--accesses")
    assert count(server, "stored_launches") == 10_001
    assert_sums_equal(user, server)


def test_lost_answers_and_cut_requests_change_no_sum(user, trace, server):
    attempts = Counter()

    def fail_twice(request):
        attempts[request.table] += 1
        if request.table and attempts[request.table] <= 2:
            request.forward(server, len(request.body) // 2 if attempts[request.table] == 1 else None)
            return None
        return request.forward(server)

    with Relay(fail_twice) as relay:
        push(user, relay.url, "--accesses")
    assert count(server, "stored_launches") >= 2 * 36
    assert_sums_equal(user, server)


def test_a_server_that_stays_away_is_reported_and_shows_no_part_of_a_session(user, trace, server):
    with Relay(lambda request: None if request.table == "stored_accesses" else request.forward(server)) as relay:
        assert_refused(user.finish(start_push(user, relay.url, "--accesses")), 1, "no answer from", "push again")
    assert count(server, "launches") == 0
    jobs = [start_push(user, server.url, "--accesses") for _ in range(3)]
    assert [user.finish(job).returncode for job in jobs] == [0] * 3
    assert_sums_equal(user, server)


def test_a_later_state_replaces_an_earlier(user, daemons, server):
    daemon = daemons.private(user.database)
    launcher = daemon.start_session()
    process = daemon.start_process(launcher)
    process.send(m.kernel(), m.launch(0, counts=m.ONE_WARP), m.announce(1))
    daemon.wait_for("SELECT count(*) FROM launches", [(2,)])
    assert "0 sessions pushed (0 rows, 0 B), 0 already there, 1 still running" in push(user, server.url)
    assert user("merge", "-o", "early.db", "gputrace.db").returncode == 0
    query(user.folder / "early.db", "UPDATE stored_sessions SET state = 'truncated'")
    assert "1 session pushed" in push(user, server.url, "--db", "early.db")
    process.send(m.launches([1, 2], counts=m.ONE_WARP))
    process.end_process()
    launcher.end_session()
    assert "1 session pushed" in push(user, server.url)
    assert "0 sessions pushed" in push(user, server.url, "--db", "early.db")
    assert_sums_equal(user, server, views=["sessions", "launches", "instruction_counts"])


def test_lines_that_are_added_later_are_pushed_and_never_taken_back(user, daemons, encode_chunk, server):
    chunk = m.chunk(0, encode_chunk(gather(random.Random(1), 5)))
    daemons.private(user.database).trace(
        m.kernel(code=CODE), m.announce(0), chunk, measured_launch(0, random.Random(1))
    )
    assert user("merge", "-o", "bare.db", "gputrace.db").returncode == 0
    push(user, server.url, "--accesses")
    lines = "SELECT pc, file, line FROM memory_sites ORDER BY pc"
    assert server.query(lines) == [(16, None, None), (16, None, None), (48, None, None)]
    add_symbols(daemons, user.database)
    said = push(user, server.url)
    assert "0 sessions pushed (3 rows" in said and said.endswith("1 already there (1 gained lines)\n")
    for database in "bare.db", "gputrace.db":
        assert push(user, server.url, "--db", database).endswith("(0 rows, 0 B), 1 already there\n")
    assert server.query(lines) == [(16, "sys.h", 90), (16, "sys.h", 90), (48, None, None)]
    assert_sums_equal(user, server)


@pytest.mark.parametrize("options", [[], ["--session", "last"]])
def test_lines_that_the_file_has_not_stored_are_worked_out(user, server, options):
    assert user("replay", DEMO_CAPTURE, env={"GPUTRACE_SYMBOLS": "none"}).returncode == 0
    assert user.stored("SELECT count(line) FROM memory_sites") == [(0,)]
    push(user, server.url, *options)
    assert user("symbols").returncode == 0
    lines = "SELECT kernel_name, pc, file, line FROM memory_sites WHERE line > 0 ORDER BY kernel_name, pc"
    assert server.query(lines) == user.stored(lines) != []
    assert "(0 rows" in push(user, server.url)


def test_more_sessions_than_go_in_one_group(user, trace, server):
    query(
        trace,
        """WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600)
        INSERT INTO stored_sessions (command, host, user, collect, selection, start_ns, end_ns, state, launch_count)
        SELECT '', '', '', '', '', -i, 0, 'complete', i FROM n""",
    )
    assert "603 sessions pushed" in push(user, server.url)
    assert_sums_equal(user, server, views=["sessions", "launches"])


def test_a_damaged_session_does_not_hold_up_the_others(user, daemons, encode_chunk, server):
    store_sessions(daemons, encode_chunk, user.database, 1, 2, 3, 4)
    query(user.database, "UPDATE stored_chunks SET data = x'00' WHERE id = 2")
    query(user.database, "UPDATE stored_launches SET grid_x = -1 WHERE session_id = 2 AND seq = 3")
    query(user.database, "UPDATE stored_sessions SET uuid = ''') OR (''' WHERE id = 3")
    result = user.finish(start_push(user, server.url, "--accesses"))
    assert result.returncode == 1 and "1 session pushed" in result.stderr and "3 left out" in result.stderr
    for phrase in ["session 1 was left out: it cannot be read", "grid_x", "uuid is damaged"]:
        assert phrase in result.stderr
    assert server.query("SELECT host, count() FROM launches GROUP BY host") == [("node4", 12)]


def test_the_servers_refusals(user, trace, server):
    for variables in [{"CLICKHOUSE_PASSWORD": "wrong-word"}, {"CLICKHOUSE_USER": "wrong-word"}]:
        result = user.finish(start_push(user, server.url, **variables))
        assert_refused(result, 1, "refused the credentials", "CLICKHOUSE_PASSWORD")
        assert "wrong-word" not in result.stderr and USER not in result.stderr
    for database in ["default", "missing"]:
        assert_refused(user.finish(start_push(user, f"{server.url}?database={database}")), 1, "tables.sql")
    server.execute("ALTER TABLE gputrace.stored_memory_sites DROP COLUMN lanes")
    assert_refused(user.finish(start_push(user, server.url)), 1, "no column lanes")
    assert count(server, "stored_launches") == 0


def test_a_server_that_would_only_queue_inserts_is_told_to_store_them(user, trace, server):
    inserts = []

    def have_the_setting_off(request):
        if request.table:
            inserts.append(request.path)
            return 200, b""
        return (200, b"early\t1\n") if b"wait_for_async_insert" in request.body else request.forward(server)

    with Relay(have_the_setting_off) as relay:
        push(user, relay.url)
    assert inserts and all("&wait_for_async_insert=1&" in path for path in inserts)
