"""attach, detach and run --paused, with a fake injector and the real daemon."""

import os
import signal
import subprocess
import sys

import pytest
from attach.node import agent_command
from client.test_frozen_daemon import SILENT, frozen
from client.user import SAXPY, assert_refused, facts
from daemon.harness import query, wait_until
from faults.test_kills import await_child

from daemon import messages

SESSIONS = "SELECT state, exit_status, launch_count FROM sessions"
WHOLE = ("complete", None, 3)


def test_a_process_is_traced_for_a_while_again_and_again(any_node):
    agent = any_node.agent()
    for _ in range(2):
        result = any_node.user("attach", "--for", "20ms", str(agent.pid))
        assert (result.returncode, result.stdout) == (0, ""), result.stderr
        assert " was traced for " in result.stderr
        assert facts(result.stderr, "Traced") == ["3 launches of 1 kernel, 3 instrumented for counts"]
        assert [agent.stdout.readline() for _ in range(2)] == ["attach {'collect': 'timeline,counts'}\n", "detach\n"]
    assert any_node.stored(SESSIONS) == [WHOLE, WHOLE]


def test_the_selection_arrives_as_names_and_values(node):
    agent, pattern = node.agent(), "a b|'\\$\\(c\\)"
    options = ["--collect", "Memory", "--kernel", pattern, "--profiler-api", "--pc", "16:0x40", "--for", "1ms"]
    assert node.user("attach", *options, str(agent.pid)).returncode == 0
    expected = {"collect": "timeline,memory", "kernel": pattern, "profiler-api": None, "pc": "0x10:0x40"}
    assert agent.stdout.readline() == f"attach {expected}\n"


def test_the_summary_says_what_was_only_timed(node):
    timed = messages.launches(range(3, 8), instrumented=False, skip_reason="context_busy")
    result = node.user("attach", "--for", "1ms", str(node.agent(records=[*SAXPY, timed]).pid))
    assert facts(result.stderr, "Skipped") == ["5 launches of 1 kernel: context_busy"]


def test_a_quiet_process_gives_an_empty_session(node):
    result = node.user("attach", "--for", "1ms", str(node.agent(records=[]).pid))
    assert facts(result.stderr, "Empty") == ["no kernel launch was traced, because the program launched none meanwhile"]


def test_a_named_file_is_used_though_the_process_is_registered_with_a_service(node):
    node.start_service()
    assert node.user("attach", "--db", "own.db", "--for", "1ms", str(node.agent().pid)).returncode == 0
    assert query(node.user.folder / "own.db", SESSIONS) == [WHOLE]
    assert not node.service.database.exists()


ENDINGS = {
    "ctrl-c": lambda node, job, agent: job.send_signal(signal.SIGINT),
    "ctrl-z": lambda node, job, agent: job.send_signal(signal.SIGTSTP),
    "hangup": lambda node, job, agent: job.send_signal(signal.SIGHUP),
    "detach": lambda node, job, agent: node.user.output("detach", str(agent.pid)),
    "exit": lambda node, job, agent: print(file=agent.stdin, flush=True),
    "input": lambda node, job, agent: job.stdin.close(),
    "output": lambda node, job, agent: job.stdout.close(),
}


@pytest.mark.parametrize(
    ("any_node", "ending"),
    [*(("service", ending) for ending in ENDINGS), *(("private", ending) for ending in ["ctrl-c", "detach", "exit"])],
    indirect=["any_node"],
)
def test_each_ending_leaves_a_whole_session(any_node, ending):
    agent = any_node.agent()
    with any_node.attach(agent, options=["--until-eof"]) as job:
        ENDINGS[ending](any_node, job, agent)
        assert facts(job.stderr.read(), "Lost") == ["nothing"]
        assert job.wait() == 0
    assert agent.stdout.readline() == "detach\n"
    assert any_node.stored(SESSIONS) == [WHOLE]


def test_tracing_stops_when_the_client_is_killed(any_node):
    agent = any_node.agent()
    any_node.attach(agent).kill()
    assert agent.stdout.readline() == "detach\n"
    wait_until(lambda: any_node.stored(SESSIONS) == [("interrupted", None, 3)])
    any_node.await_state(agent, "idle")


def test_losing_the_service_detaches_and_is_reported(node):
    service, agent = node.start_service(), node.agent()
    job = node.attach(agent)
    service.kill()
    result = node.user.finish(job)
    assert result.returncode == 1 and "the trace is incomplete" in result.stderr
    assert agent.stdout.readline() == "detach\n"


@pytest.mark.parametrize("detaches", [False, True])
def test_a_frozen_service_is_given_up_and_the_process_is_not_blamed(node, detaches):
    service, agent = node.start_service(), node.agent()
    job = node.attach(agent)
    with frozen(service):
        if detaches:
            job.terminate()
        result = node.user.finish(job)
    assert result.returncode == 1 and SILENT in result.stderr and "cannot detach" not in result.stderr
    assert agent.stdout.readline() == "detach\n"


def test_a_service_that_answers_is_followed_for_longer_than_it_may_be_silent(node):
    node.start_service()
    result = node.user("attach", "--for", "6s", str(node.agent().pid))
    assert result.returncode == 0, result.stderr


def test_an_attach_continues_its_private_daemon(node):
    job = node.attach(node.agent())
    await_child(job, "gputraced").send(signal.SIGSTOP)
    job.terminate()
    result = node.user.finish(job)
    assert result.returncode == 0, result.stderr
    assert node.stored(SESSIONS) == [WHOLE]


@pytest.mark.parametrize("options", [[], ["--db", "other.db"]])
def test_a_process_takes_one_attach_at_a_time(any_node, options):
    agent = any_node.agent()
    any_node.attach(agent)
    assert_refused(any_node.user("attach", *options, str(agent.pid)), 1, "already attached")
    assert "other.db" not in any_node.user.files()


def test_one_of_two_is_detached_and_is_then_free_for_another_attach(any_node):
    first, second = any_node.agent(), any_node.agent()
    job = any_node.attach(first, second)
    any_node.user.output("detach", str(first.pid))
    assert [row["state"] for row in any_node.listed(first, second)] == ["idle", "attached"]
    assert any_node.user("attach", "--db", "other.db", "--for", "1ms", str(first.pid)).returncode == 0
    job.terminate()
    assert any_node.user.finish(job).returncode == 0
    assert any_node.stored(SESSIONS) == [("complete", None, 6)]


def test_processes_that_fail_are_reported_and_do_not_spoil_the_others(any_node):
    good, bad = any_node.agent(), any_node.agent(failure="another tool holds CUPTI")
    result = any_node.user("attach", "--for", "1ms", f"{good.pid}\n{bad.pid}, {good.pid}", str(2**31 - 1))
    assert result.returncode == 1
    assert f"gputrace: cannot attach to process {bad.pid}: another tool holds CUPTI\n" in result.stderr
    assert f"gputrace: there is no process {2**31 - 1} " in result.stderr
    assert any_node.stored("SELECT pid FROM processes") == [(good.pid,)]
    assert any_node.stored("SELECT cause, count(*) FROM diagnostics GROUP BY 1") == [("attach_failed", 2)]


def test_what_a_detach_left_undone_is_reported(node):
    agent = node.agent(detach_failure="a launch was still running")
    result = node.user("attach", "--for", "1ms", str(agent.pid))
    assert result.returncode == 1
    assert f"cannot detach cleanly from process {agent.pid}: a launch was still running\n" in result.stderr


def test_a_job_is_its_processes_without_their_forked_workers(any_node):
    job_id = str(os.getpid())
    ours = [any_node.agent({"SLURM_JOB_ID": job_id}, forks=forks) for forks in (False, True)]
    any_node.agent({"SLURM_JOB_ID": job_id + "0"})
    result = any_node.user("attach", "--for", "1ms", "--local-job", job_id)
    assert result.returncode == 0, result.stderr
    assert any_node.stored("SELECT pid FROM processes ORDER BY 1") == sorted((agent.pid,) for agent in ours)
    assert any_node.stored("SELECT job_id FROM sessions") == [(job_id,)]
    assert_refused(any_node.user("attach", "--local-job", job_id + "1"), 1, "no GPU process")


def test_a_process_that_has_lost_the_job_s_variable_is_found_by_its_cgroup(node, folder):
    """No cgroup is made: in a mount namespace of the command's own, a file stands in for each process's list."""
    job_id = str(os.getpid())
    listings = [
        f"0::/system.slice/slurmstepd.scope/job_{job_id}/step_0/user/task_0\n",
        f"9:pids:/system.slice/slurmd.service\n4:freezer:/slurm_n1/uid_1000/job_{job_id}/step_batch\n0::/\n",
        f"0::/system.slice/slurmstepd.scope/job_{job_id}0/step_0/user/task_0\n",
        f"0::/other.slice/job_{job_id}\n",
        f"4:cpu:/system.slice/slurmd.service\n0::/other.slice/job_{job_id}\n",
    ]
    agents = [node.agent() for _ in listings]
    mounts = ""
    for agent, listing in zip(agents, listings, strict=True):
        (folder / f"cgroup-{agent.pid}").write_text(listing)
        mounts += f"mount --bind {folder}/cgroup-{agent.pid} /proc/{agent.pid}/cgroup && "
    inside = ["unshare", "--mount", "sh", "-c", mounts + 'exec "$@"', "sh"]
    if subprocess.run([*inside, "true"], capture_output=True).returncode:
        pytest.skip("needs root, and a kernel that lets it mount over a file of /proc")
    words = [*inside, node.user.program, "attach", "--for", "1ms", "--local-job", job_id]
    result = subprocess.run(words, cwd=node.user.folder, env=node.user.environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert node.stored("SELECT pid FROM processes ORDER BY 1") == sorted((agent.pid,) for agent in agents[:2])
    assert node.stored("SELECT job_id FROM sessions") == [(job_id,)]


def test_a_launcher_that_only_loaded_the_driver_is_no_gpu_process(node):
    launcher = node.agent(launches=True)
    assert node.listed(launcher) == [None]
    assert_refused(node.user("attach", str(launcher.pid)), 1, "which it started, does")


def test_a_paused_program_keeps_the_pid_and_is_waited_for(any_node):
    words = ["run", "--paused", "--skip", "2", *agent_command(starts_late=True)]
    program = any_node.user.start_until_ready(*words, env={"GPUTRACE_COLLECT": "memory"})
    assert program.stderr.readline().endswith(f"gputrace attach --collect timeline,memory --skip 2 {program.pid}\n")
    assert any_node.listed(program)[0]["state"] == "starting"
    job = any_node.user.start("attach", "--for", "1ms", str(program.pid))
    assert job.stderr.readline() == f"gputrace: waiting for process {program.pid} to use CUDA\n"
    print(file=program.stdin, flush=True)
    assert any_node.user.finish(job).returncode == 0
    assert any_node.stored(SESSIONS) == [WHOLE]
    assert any_node.listed(program)[0]["state"] == "paused"


def test_a_paused_run_ends_as_its_program_does_and_stores_nothing(node):
    assert node.user("run", "--paused", "sh", "-c", "exit 7").returncode == 7
    assert_refused(node.user("run", "--paused", "./missing"), 127, "no such program")
    assert_refused(node.user("run", "--paused", "--capture", "x", "true"), 125, "--capture")
    assert node.user.files() == []


def test_the_wrong_process_is_refused_with_the_cause_and_stores_nothing(node):
    shell = node.spawn(["sh", "-c", '"$@"; :', "sh", *agent_command()])
    assert shell.stdout.readline() == "ready\n"
    assert_refused(node.user("attach", str(shell.pid)), 1, "which it started, does")
    plain = node.spawn([sys.executable, "-c", "input()"])
    assert_refused(node.user("attach", str(plain.pid)), 1, "does not use CUDA")
    agent = node.agent()
    assert_refused(node.user("detach", str(agent.pid)), 1, "is not attached")
    agent.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, agent.pid, os.WSTOPPED)
    assert_refused(node.user("attach", str(agent.pid)), 1, "is stopped", "kill -CONT")
    assert node.user.files() == []


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["attach"], "needs a process id"),
        (["detach"], "needs a process id"),
        (["attach", "python"], "'python' is no process id"),
        (["attach", "0"], "'0' is no process id"),
        (["attach", "--for", "soon", "1"], "--for: 'soon'"),
        (["attach", "--probe", "x.cu", "1"], "gputrace run --probe"),
        (["attach", "--timestamps", "1"], "has no effect"),
        (["attach", "--local-job", "5", "1"], "not both"),
        (["top", "--interval", "0"], "--interval"),
    ],
)
def test_misuse_is_refused(node, words, phrase):
    assert_refused(node.user(*words), 2, phrase)
