"""ps, attach and query on a node, through a real sshd."""

import json

import pytest
from attach.node import Node
from daemon.harness import query

pytestmark = pytest.mark.servers

PATTERN = 'it\'s "a  b"|$(touch hacked)'


def test_a_process_is_found_attached_and_asked_about_in_the_node_s_service(ssh_user, daemons):
    node = Node(ssh_user, daemons)
    node.start_service()
    agent = node.agent()
    listed = json.loads(ssh_user.output("ps", "--host", "n01,n02", "--format", "json"))
    assert [(row["host"], row["attach"]) for row in listed if row["pid"] == agent.pid] == [
        ("n01", "yes"),
        ("n02", "yes"),
    ]
    assert ssh_user.output("ps", "--host", "n01").split()[:2] == ["HOST", "PID"]

    result = ssh_user("attach", "--host", "n01", "--for", "20ms", "--kernel", PATTERN, str(agent.pid))
    assert result.returncode == 0, result.stderr
    assert agent.stdout.readline() == f"attach { ({'collect': 'timeline,counts', 'kernel': PATTERN}) }\n"
    rows = ssh_user.output("query", "--host", "n01", "--format", "csv", "SELECT count(*) AS n FROM launches")
    assert (rows, ssh_user.files()) == ("host,n\nn01,3\n", [])


def test_attach_brings_the_trace_home(ssh_user, daemons):
    agent = Node(ssh_user, daemons).agent(env={"SLURM_JOB_ID": "7654321"})
    result = ssh_user("attach", "--host", "n01", "--job", "7654321", "--for", "20ms", "--db", "home.db")
    assert result.returncode == 0, result.stderr
    assert query(ssh_user.folder / "home.db", "SELECT pid, launch_count FROM processes, sessions") == [(agent.pid, 3)]
    assert list(ssh_user.node_temporary.iterdir()) == []


def test_tracing_stops_when_the_origin_vanishes(ssh_user, daemons):
    agent = Node(ssh_user, daemons).agent()
    attach = ssh_user.start("attach", "--host", "n01", "--db", "home.db", str(agent.pid))
    assert agent.stdout.readline().startswith("attach ")
    attach.kill()
    assert agent.stdout.readline() == "detach\n"
