"""--host, through a real sshd."""

import csv
import io
import json
import os
import re
import shlex
import signal
import sys
from pathlib import Path

import pytest
from client.user import SAXPY, SAY_READY, assert_refused, cells
from daemon.harness import query, wait_until

pytestmark = pytest.mark.servers

AWKWARD = ["it's", 'say "a  b"', "$(touch hacked)", "`touch hacked`; touch hacked", "", "a\nb\\", "*", "--host", "é!"]
# Says that it runs and as which process, and then counts the interrupts until it has had one.
AWAIT_INTERRUPT = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print(os.getpid(), flush=True)
signal.sigwait([signal.SIGINT])
print('again' if signal.sigtimedwait([signal.SIGINT], 0.3) else 'once', flush=True)
"""


def give_each_node_a_database(user, *nodes):
    for node in nodes:
        user.trace(*SAXPY, options=["--db", f"{node}.db", "--kernel", node])


def test_rows_come_as_one_table_in_the_order_of_the_hosts(ssh_user):
    give_each_node_a_database(ssh_user, "n01", "n02", "n07")
    words = ["--host", "n07,n[01-02]", "--fanout", "2", "--db", "%q{NODE}.db"]
    sql = "SELECT selection, launch_count FROM sessions"
    rows = [[node, f"--kernel {node}", 3] for node in ("n07", "n01", "n02")]
    assert [list(row.values()) for row in json.loads(ssh_user.output("query", *words, "--format=json", sql))] == rows
    table = ssh_user.output("query", *words, "-", typed=sql).splitlines()
    assert list(map(cells, table)) == [["host", "selection", "launch_count"], *([a, b, str(c)] for a, b, c in rows)]
    listing = list(csv.DictReader(io.StringIO(ssh_user.output("sessions", *words, "--format", "csv"))))
    assert [(row["host"], row["host:1"]) for row in listing] == [(node, os.uname().nodename) for node, *_ in rows]


@pytest.mark.parametrize("format", ["csv", "json"])
def test_values_keep_their_types_and_bytes(ssh_user, format):
    ssh_user.trace(*SAXPY)
    sql = """WITH RECURSIVE n (i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
        SELECT i, -9223372036854775807 - 1 AS least, 0.1 + i AS real, 1e999 AS huge, NULL AS absent, '' AS "a ""b"" c",
        x'' AS none, x'000aff' AS blob, '=$(touch hacked) ''é''' || char(10) AS text, '007' AS digits FROM n"""
    here = ssh_user.output("query", "--format", format, sql)
    there = ssh_user.output("query", "--host", "n01", "--format", format, sql)
    assert there.count("n01") == 3000
    assert there.replace('"host":"n01",', "").replace("\nn01,", "\n").removeprefix("host,") == here


def test_awkward_arguments_arrive_as_text(ssh_user):
    program = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))", *AWKWARD]
    result = ssh_user("run", "--host", "n01", "--kernel", "a b'$(x)", "--db", "home's $(x).db", *program)
    assert (result.returncode, result.stdout) == (0, f"n01: {json.dumps(AWKWARD)}\n"), result.stderr
    [(command, selection)] = query(ssh_user.folder / "home's $(x).db", "SELECT command, selection FROM sessions")
    assert (shlex.split(command), shlex.split(selection)) == (program, ["--kernel", "a b'$(x)"])
    assert ssh_user.files() == ["home's $(x).db"]


def test_traces_come_home_as_one_run_though_nodes_are_dead(ssh_user):
    ssh_user.trace(*SAXPY)
    result = ssh_user("run", "--host", "n01,dead,n02", "--db", "gputrace.db", *ssh_user.fake(*SAXPY))
    assert result.returncode == 125
    assert "dead: ssh: connect to host 127.0.0.1" in result.stderr
    assert result.stderr.endswith("has the traces of 2 nodes\ngputrace: 1 of 3 nodes failed: dead\n")
    sql = "SELECT session_id, count(*) FROM launches GROUP BY 1"
    assert ssh_user.output("query", "--session=last", "--format=csv", sql).split()[1:] == ["2,3", "3,3"]
    assert (ssh_user.files(), list(ssh_user.node_temporary.iterdir())) == (["gputrace.db"], [])


def test_nodes_that_share_a_folder_and_have_no_service_do_not_spoil_its_database(ssh_user):
    assert ssh_user("run", "--host", "n[01-03]", *ssh_user.fake(*SAXPY)).returncode == 0
    assert ssh_user.stored("SELECT count(*), sum(launch_count) FROM sessions") == [(3, 9)]
    assert ssh_user.stored("PRAGMA journal_mode") == [("delete",)]


def test_merge_brings_the_nodes_files_home_once(ssh_user):
    """The nodes share the user's folder here, as they often do, so `.` has the output too."""
    give_each_node_a_database(ssh_user, "n01", "n02")
    result = ssh_user("merge", "--host", "n01,dead,n02", "-o", "all.db", "n01.db")
    assert result.returncode == 1 and result.stderr.endswith("1 of 3 nodes failed: dead\n"), result.stderr
    assert "all.db has the traces of 2 nodes" in result.stderr
    result = ssh_user("merge", "--host", "n[01-02]", "-o", "all.db", ".")
    assert result.returncode == 0 and "n02: gputrace: 2 sessions to bring home" in result.stderr, result.stderr
    stored = query(ssh_user.folder / "all.db", "SELECT selection, launch_count FROM sessions ORDER BY id")
    assert stored == [("--kernel n01", 3), ("--kernel n02", 3)]
    assert ssh_user.files() == ["all.db", "n01.db", "n02.db"]
    assert not list(ssh_user.node_temporary.iterdir())


def test_every_command_takes_hosts(ssh_user, build_dir):
    commands = re.findall(r"(?m)^  ([a-z]+)  +[A-Z]", ssh_user.output("--help"))
    assert {"run", "merge", "inspect"} <= set(commands)
    assert [name for name in commands if "--host=" not in ssh_user.output(name, "--help")] == []
    cubin = str(build_dir / "tests" / "injector" / "first.cubin")
    here = ssh_user.output("inspect", "--format=dot", cubin).splitlines()
    there = ssh_user.output("inspect", "--format=dot", "--host", "n01", cubin).splitlines()
    assert here and there == [f"n01: {line}" for line in here]


def test_a_node_that_never_answers_is_given_up(ssh_user):
    ssh_user.trace(*SAXPY)
    result = ssh_user("query", "--host", "mute,n01", "--timeout", "4", "--format=json", "SELECT 1 AS one")
    assert (result.returncode, json.loads(result.stdout)) == (1, [{"host": "n01", "one": 1}])
    assert "mute: no answer for 4 s" in result.stderr and result.stderr.endswith("1 of 2 nodes failed: mute\n")


def test_the_rows_of_a_node_that_fails_midway_are_left_out(ssh_user):
    give_each_node_a_database(ssh_user, "n01", "n02")
    sql = "SELECT abs(iif(seq = 2 AND selection LIKE '%2', 1 << 63, seq)) AS x FROM launches, sessions"
    result = ssh_user("query", "--host", "n01,n02", "--db", "%q{NODE}.db", "--format=csv", sql)
    assert (result.returncode, sorted(result.stdout.split())) == (1, ["host,x", "n01,0", "n01,1", "n01,2"])
    assert "n02: gputrace: bad SQL: integer overflow" in result.stderr


def test_run_exits_with_the_highest_status(ssh_user):
    result = ssh_user("run", "--host", "n03,n07", "--db", "home/", "sh", "-c", "exit ${NODE#n0}")
    assert result.returncode == 7
    assert sorted(os.listdir(ssh_user.folder / "home")) == ["n03.db", "n07.db"]


def test_ctrl_c_reaches_each_program_once_and_the_traces_still_come_home(ssh_user):
    program = ssh_user.fake(*SAXPY, AWAIT_INTERRUPT)
    job = ssh_user.start("run", "--host", "n01,n02", "--fanout", "1", "--db", "gputrace.db", *program)
    assert sorted(job.stdout.readline()[:4] for _ in range(2)) == ["n01:", "n02:"]
    os.killpg(job.pid, signal.SIGINT)
    result = ssh_user.finish(job)
    assert (result.returncode, sorted(result.stdout.splitlines())) == (0, ["n01: once", "n02: once"]), result.stderr
    assert ssh_user.stored("SELECT state, launch_count FROM sessions") == [("complete", 3)] * 2


def test_a_reader_that_goes_away_interrupts_the_program_and_the_trace_still_comes_home(ssh_user):
    program = ssh_user.fake(*SAXPY, AWAIT_INTERRUPT)
    reader, writer = os.pipe()
    os.close(reader)
    job = ssh_user.start("run", "--host", "n01", "--db", "gputrace.db", *program, stdout=writer, stderr=writer)
    os.close(writer)
    assert ssh_user.finish(job).returncode == 125
    assert ssh_user.stored("SELECT state, launch_count FROM sessions") == [("complete", 3)]


def test_each_node_exports_to_a_file_of_its_own(ssh_user):
    ssh_user.trace(*SAXPY)
    words = ["export", "--format", "perfetto"]
    assert_refused(ssh_user(*words, "--host", "n01"), 2, "-o")
    assert_refused(ssh_user(*words, "--host", "n01,n02", "-o", "out"), 2, "%h")
    assert ssh_user(*words, "--host", "n01,n02", "-o", "%q{NODE}.out").returncode == 0
    assert ssh_user(*words, "-o", "100%.out").returncode == 0
    first, second, own = ((ssh_user.folder / f"{name}.out").read_bytes() for name in ("n01", "n02", "100%"))
    assert first == second == own != b""


def test_if_the_origin_is_killed_the_program_ends_and_its_trace_stays_on_the_node(ssh_user):
    job = ssh_user.start("run", "--host", "n01", "--db", "gputrace.db", *ssh_user.fake(*SAXPY, AWAIT_INTERRUPT))
    pid = job.stdout.readline().split()[1]
    job.kill()
    wait_until(lambda: not Path("/proc", pid).exists())
    [trace] = ssh_user.node_temporary.glob("*/trace.db")
    wait_until(lambda: query(trace, "SELECT signal, launch_count FROM sessions") == [(signal.SIGTERM, 3)])


def test_a_trace_that_cannot_be_stored_at_home_stays_on_the_node(ssh_user):
    spoil = "Path('gputrace.db').write_text('notes')"
    result = ssh_user("run", "--host", "n01", "--db", "gputrace.db", *ssh_user.fake(*SAXPY, SAY_READY, spoil))
    [trace] = ssh_user.node_temporary.glob("*/trace.db")
    assert result.returncode == 125 and f"n01: whatever it recorded stays there, in {trace}\n" in result.stderr
    assert query(trace, "SELECT launch_count FROM sessions") == [(3,)]


def test_the_remote_gputrace_can_be_named_and_may_follow_a_login_s_chatter(ssh_user, folder):
    wrapper = folder / "my gputrace"
    wrapper.write_text(f'#!/bin/sh\nprintf "Welcome\\nno line end"\nexec {ssh_user.program} "$@"\n')
    wrapper.chmod(0o755)
    ssh_user.trace()
    result = ssh_user("query", "--host=n01", "--format=csv", "SELECT 5 AS x", env={"GPUTRACE_REMOTE": str(wrapper)})
    assert (result.stdout, result.stderr) == ("host,x\nn01,5\n", "n01: Welcome\nn01: no line end\n")
    result = ssh_user("sessions", "--host=n01", env={"GPUTRACE_REMOTE": str(folder / "absent")})
    assert result.returncode == 1 and "absent nor in PATH; install it, or set GPUTRACE_REMOTE" in result.stderr


def test_a_home_that_cannot_be_written_is_refused_before_any_node_starts(ssh_user):
    assert_refused(ssh_user("run", "--host", "n01", "--db", "absent/x.db", "touch", "ran"), 125, "does not exist")
    assert ssh_user.files() == []
