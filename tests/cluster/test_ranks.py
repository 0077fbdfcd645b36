"""Ranks that share a file system, with the variables that srun and mpirun give them."""

import json
import os
import re
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest
from client.report_traces import LOAD, kernel
from client.test_terminal import Terminal
from client.user import AWAIT_INPUT, SAXPY, SAY_READY, assert_refused, cells, facts
from daemon.harness import query, wait_until

from daemon import messages as m

CTRL_C = b"\x03"


def srun(rank, job="41", step="0"):
    return {"SLURM_JOB_ID": job, "SLURM_STEP_ID": step, "SLURM_PROCID": str(rank)}


def open_mpi(rank):
    return {"PMIX_NAMESPACE": "prterun-a/b@1", "OMPI_COMM_WORLD_RANK": str(rank)}


def mpich(rank):
    return {"PMI_RANK": str(rank), "PMI_SIZE": "2"}


def run_ranks(user, environments, *options, meanwhile=lambda: None):
    """They all end at the same moment."""
    program = user.fake(*SAXPY, SAY_READY, AWAIT_INPUT)
    jobs = [user.start("run", *options, *program, env=environment) for environment in environments]
    assert [job.stdout.readline() for job in jobs] == ["ready\n"] * len(jobs)
    meanwhile()
    for job in jobs:
        job.stdin.write("\n")
        job.stdin.flush()
    results = [user.finish(job) for job in jobs]
    assert [result.returncode for result in results] == [0] * len(jobs), results
    return [result.stderr for result in results]


def ranks_seen(user, *options, **keywords):
    sql = "SELECT rank FROM sessions WHERE (SELECT count(*) FROM launches WHERE session_id = sessions.id) = 3"
    return sorted(map(int, user.output("query", "--format=csv", *options, sql, **keywords).split()[1:]))


@pytest.mark.parametrize(("launcher", "name"), [(srun, "41"), (open_mpi, "prterun-a_b_1"), (mpich, "mpi")])
def test_each_rank_publishes_one_closed_file(user, launcher, name):
    shared = user.folder / f"gputrace-{name}"

    def this_node_reads_them_through_links():
        assert [path.is_symlink() for path in shared.iterdir()] == [True, True]
        assert user.output("query", "--format=csv", "SELECT state FROM sessions") == "state\nrunning\nrunning\n"

    summaries = run_ranks(user, map(launcher, range(2)), meanwhile=this_node_reads_them_through_links)
    assert facts(summaries[1], "Database") == [f"{shared.name}/rank-1.db"]
    assert ranks_seen(user, "--db", shared) == ranks_seen(user, "--session", "last") == [0, 1]
    assert (user.files(), sorted(os.listdir(shared))) == ([shared.name], ["rank-0.db", "rank-1.db"])
    assert query(shared / "rank-0.db", "PRAGMA journal_mode") == [("delete",)]


def test_the_last_run_has_all_its_ranks_and_no_others(user):
    run_ranks(user, [srun(rank) for rank in range(3)])
    for _ in range(2):
        run_ranks(user, [srun(rank, step="1") for rank in range(2)])
    runs = [ranks_seen(user, "--session", name) for name in ("last", "last~1", "last~2")]
    assert runs == [[0, 1], [0, 1], [0, 1, 2]]
    assert len(ranks_seen(user)) == 7
    assert_refused(user("query", "--session", "last~3", "SELECT 1"), 1, "no session last~3")


def run_under_hydra(user, ports_and_ranks, variables):
    """They overlap. The proxy's words are those of MPICH 4.0.2, and a script stands between it and each rank."""
    proxy = user.temporary / "hydra_pmi_proxy"
    proxy.write_text(f'#!/bin/sh\nshift 4\nsh -c \'"$@"; exit\' - {user.program} "$@"\nexit\n')
    proxy.chmod(0o755)
    gputrace, user.program, jobs = user.program, proxy, []
    for port, rank in ports_and_ranks:
        words = ["--control-port", f"head.example:{port}", "--proxy-id", str(rank), "run"]
        program = user.fake(*SAXPY, SAY_READY, AWAIT_INPUT)
        jobs.append(user.start_until_ready(*words, *program, str(port), env=mpich(rank) | variables))
    for job in jobs:
        assert user.finish(job, "\n").returncode == 0
    user.program = gputrace


@pytest.mark.parametrize("job", [{}, {"SLURM_JOB_ID": "41"}, {"SLURM_JOB_ID": "41", "MPICH_PORT_RANGE": "43000:44000"}])
def test_two_runs_of_mpich_that_overlap_stay_apart(user, job):
    run_under_hydra(user, [(43999, 0), (43355, 0), (43355, 1), (43999, 1)], job)

    def ranks_and_ports(*options):
        sql = "SELECT rank || ':' || substr(command, -5) AS seen FROM sessions ORDER BY rank"
        return user.output("query", "--format=csv", *options, sql).split()[1:]

    assert ranks_and_ports("--session", "last") == ["0:43999", "1:43999"]
    other = ["--session", "last~1"] if job else ["--db", "gputrace-mpich-head.example-43355-2"]
    assert ranks_and_ports(*other) == ["0:43355", "1:43355"]


@pytest.mark.parametrize("variable", ["MPIR_CVAR_CH3_PORT_RANGE", "MPIEXEC_PORTRANGE"])
def test_a_run_of_mpich_takes_no_rank_from_an_earlier_one_on_the_same_fixed_port(user, variable):
    run_under_hydra(user, [(50000, 0), (50000, 1)], {variable: "50000:50100"})
    run_under_hydra(user, [(50000, 0)], {variable: "50000:50100"})
    assert [ranks_seen(user, "--session", name) for name in ("last", "last~1")] == [[0], [0, 1]]


def test_ranks_of_mpich_on_a_random_port_are_one_run_though_they_do_not_overlap(user):
    for rank in range(2):
        run_under_hydra(user, [(43999, rank)], {})
    assert ranks_seen(user, "--session", "last") == [0, 1]


def test_export_writes_every_rank_of_the_last_run(user):
    run_ranks(user, map(srun, range(2)))
    words = ["export", "--format", "nvbit", "--tool", "instr_count"]
    each = [user.output(*words, "--db", f"gputrace-41/rank-{rank}.db") for rank in range(2)]
    user.output(*words, "-o", "out.txt")
    assert all(each) and (user.folder / "out.txt").read_text() == "".join(each)


def test_job_selects_its_folder_or_its_sessions(user):
    user.trace(*SAXPY)
    run_ranks(user, [srun(5, job="40")])
    run_ranks(user, [srun(0), srun(1), srun(2, job="42")], "--db", "gputrace.db")
    assert ranks_seen(user, "--job", "40") == ranks_seen(user, env=srun(0, job="40")) == [5]
    assert ranks_seen(user, "--job", "41") == ranks_seen(user, "--job", " 41\r", "--session", "last") == [0, 1]
    heading, *rows = map(cells, user.output("sessions", "--job", "41").splitlines())
    assert heading[:4] == ["ID", "JOB", "NODE", "RANK"]
    assert sorted(row[1:4] for row in rows) == [["41", os.uname().nodename, rank] for rank in "01"]
    assert_refused(user("sessions", "--job", "43"), 1, "no session of job 43")


def test_ranks_given_one_file_all_end_up_in_it(user):
    run_ranks(user, map(srun, range(6)), "--db", "gputrace.db")
    assert ranks_seen(user, "--session", "last") == list(range(6))
    assert user.stored("PRAGMA integrity_check") == [("ok",)]
    assert user.files() == ["gputrace.db"]


def test_a_file_that_is_open_elsewhere_is_left_alone(user):
    user.trace(*SAXPY)
    with closing(sqlite3.connect(user.database)) as db:
        db.execute("SELECT * FROM sessions").fetchall()
        [summary] = run_ranks(user, [srun(3)], "--db", "gputrace.db")
    assert "another program is using" in summary and "merge -o gputrace.db gputrace.db.rank-3.db\n" in summary
    assert user.stored("SELECT count(*) FROM sessions") == [(1,)]
    assert ranks_seen(user, "--db", "gputrace.db.rank-3.db") == [3]


def test_the_lock_of_a_rank_that_died_costs_no_trace(user):
    (user.folder / "all.db.lock").mkdir()
    os.utime(user.folder / "all.db.lock", (0, 0))
    [summary] = run_ranks(user, [srun(0)], "--db", "all.db")
    assert "all.db.lock has stood" in summary
    assert ranks_seen(user, "--db", "all.db.rank-0.db") == [0]


def test_a_rank_that_is_told_to_end_while_it_publishes_finishes_first(user):
    (user.folder / "gputrace.db.lock").mkdir()
    job = user.start_until_ready("run", "--db", "gputrace.db", *user.fake(*SAXPY, SAY_READY), env=srun(0))
    wait_until(lambda: not list(user.temporary.glob("*.sock")))
    job.terminate()
    (user.folder / "gputrace.db.lock").rmdir()
    assert user.finish(job).returncode == 0
    assert ranks_seen(user) == [0]


def test_a_trace_that_cannot_be_published_is_kept(user):
    [summary] = run_ranks(user, [srun(0)], meanwhile=lambda: shutil.rmtree(user.folder / "gputrace-41"))
    [kept] = re.findall(r"the trace is kept on .*, in (.*)", summary)
    assert ranks_seen(user, "--db", kept) == [0]


def test_a_bad_destination_is_refused_before_the_program_starts(user):
    (user.folder / "notes").write_text("mine")
    assert_refused(user("run", "--db", "notes", "echo", env=srun(0)), 125, "not a gputrace database")
    assert_refused(user("run", "--db", "absent/x.db", "echo", env=srun(0)), 125, "absent", "--db")
    query(user.folder / "other.db", "CREATE TABLE mine (x)")
    assert_refused(user("run", "--db", "other.db", "echo", env=srun(0)), 125, "another program's SQLite file")
    assert user.files() == ["notes", "other.db"]


@pytest.mark.parametrize(
    "shell", [{"SLURM_JOB_ID": "41"}, srun(0) | {"SLURM_PTY_PORT": "9", "SLURM_STEP_NUM_TASKS": "1"}]
)
def test_a_jobs_interactive_shell_records_in_place(user, shell):
    def it_can_be_read():
        assert user.stored("SELECT state, job_id FROM sessions") == [("running", "41")]

    run_ranks(user, [shell], meanwhile=it_can_be_read)
    assert user.files() == ["gputrace.db"]


def test_the_newer_of_the_default_file_and_a_jobs_folder_is_read(user):
    user.trace(*SAXPY)
    run_ranks(user, [srun(5)])
    result = user("query", "--format=csv", "SELECT rank FROM last_session")
    assert (result.stdout, "reading gputrace-41/" in result.stderr) == ("rank\n5\n", True)
    assert_refused(user("rm", "last"), 1, "gputrace-41/")
    user.trace(*SAXPY)
    assert user.output("query", "--format=csv", "SELECT id FROM last_session") == "id\n2\n"


def test_status_points_to_a_jobs_folder_and_sums_it(user):
    run_ranks(user, map(srun, range(2)))
    assert "status --db gputrace-41/" in user("status").stderr
    [status] = json.loads(user.output("status", "--db", "gputrace-41/", "--format", "json"))
    size = sum(path.stat().st_size for path in (user.folder / "gputrace-41").iterdir())
    assert (status["sessions"], status["used_bytes"]) == (2, size)


def test_a_folder_says_how_many_ranks_only_other_nodes_can_read(user):
    run_ranks(user, [srun(0)])
    (user.folder / "gputrace-41" / "rank-1.node2.77.live").symlink_to(user.temporary / "on-node2.db")
    result = user("sessions")
    assert (result.returncode, "lacks 1 of its ranks" in result.stderr) == (0, True)


def test_a_stuck_rank_is_reported_through_its_link_and_after_a_kill(user):
    run_ranks(user, [srun(0)], "--collect", "positions")
    stuck = [kernel("stuck"), m.announce(0), m.positions(0, (0, 0, 0, LOAD, 1)), SAY_READY, AWAIT_INPUT]
    program = user.fake(*stuck, "os.kill(os.getpid(), 9)")
    job = user.start_until_ready("run", "--collect", "positions", *program, env=srun(1))
    wait_until(lambda: "of rank 1: stuck" in user("report", "hang").stdout)
    assert "stuck (launch" in user.output("report", "hang", "--db", "gputrace-41")
    job.stdin.write("\n")
    job.stdin.flush()
    user.finish(job)
    assert "of rank 1: stuck" in user.output("report", "hang")


@pytest.mark.parametrize("place", [None, "a [b]*/"])
def test_top_follows_the_links_and_keeps_no_rank_from_publishing(user, place):
    options = ["--db", place] if place else []
    stuck = [kernel("stuck"), m.announce(0), SAY_READY, AWAIT_INPUT]
    ranks = [user.start_until_ready("run", *options, *user.fake(*stuck), env=srun(rank)) for rank in range(2)]

    def seen():
        rows = json.loads(user.output("top", "--interval", "1ms", "--format", "json", *options))
        return [(row["session_id"], row["kernel_name"], row["running"]) for row in rows]

    wait_until(lambda: seen() == [(None, "stuck", 1)] * 2)
    (user.folder / (place or "gputrace-41") / "rank-2.node2.77.live").symlink_to(user.temporary / "on-node2.db")
    assert "1 rank not seen to end" in user("top", "--interval", "1ms", *options).stderr
    top = Terminal(user, ["top", *options])
    top.wait_for("stuck")
    for rank in ranks:
        assert "is kept on" not in user.finish(rank, "\n").stderr
    assert top.finish(CTRL_C) == -signal.SIGINT
    assert json.loads(user("top", "--interval", "1ms", "--format", "json", *options).stdout) == []


def test_top_measures_a_rank_that_starts_meanwhile(user):
    top = Terminal(user, ["top", "--interval", "20ms"])
    top.read()
    slow = m.launch(0, start_ns=0, end_ns=7_500_000)
    user.start_until_ready("run", *user.fake(m.kernel(), slow, SAY_READY, AWAIT_INPUT), env=srun(3))
    top.wait_for("7.5")
    assert top.finish(CTRL_C) == -signal.SIGINT


def test_a_rank_publishes_once_a_reader_has_let_go(user):
    job = user.start_until_ready("run", *user.fake(*SAXPY, SAY_READY, AWAIT_INPUT), env=srun(0))
    [link] = (user.folder / "gputrace-41").iterdir()
    with closing(sqlite3.connect(link)) as db:
        db.execute("SELECT * FROM sessions").fetchall()
        job.stdin.write("\n")
        job.stdin.flush()
        wait_until(lambda: not list(user.temporary.glob("*.sock")))
    assert user.finish(job).returncode == 0
    assert ranks_seen(user) == [0]


def test_a_folder_with_no_database_or_with_a_foreign_one_is_refused(user):
    assert_refused(user("sessions", "--db", "."), 1, "no *.db file")
    (user.folder / "notes.db").write_text("mine")
    assert_refused(user("sessions", "--db", "."), 1, "notes.db is not a gputrace database")
    assert user.files() == ["notes.db"]
