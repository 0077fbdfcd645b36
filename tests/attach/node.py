"""A machine with fake GPU processes on it, and perhaps a service."""

import json
import subprocess
import sys
from pathlib import Path

from client.user import User
from daemon.harness import query, wait_until


def agent_command(**manner):
    return [sys.executable, str(Path(__file__).with_name("fake_agent.py")), repr(manner)]


class Node:
    def __init__(self, user: User, daemons):
        self.user, self.daemons, self.service = user, daemons, None

    def start_service(self):
        self.service = self.daemons.service(socket_path=self.user.environment["GPUTRACE_SOCKET"])
        return self.service

    def spawn(self, words, env=None):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        environment = self.user.environment | (env or {})
        self.user.jobs.append(subprocess.Popen(words, env=environment, text=True, start_new_session=True, **pipes))
        return self.user.jobs[-1]

    def agent(self, env=None, **manner):
        job = self.spawn(agent_command(**manner), env)
        assert job.stdout.readline() == "ready\n"
        return job

    def attach(self, *agents, options=(), **keywords):
        """Returns the running command, once it has attached to them all."""
        job = self.user.start("attach", *options, *(str(agent.pid) for agent in agents), **keywords)
        for agent in agents:
            line = job.stderr.readline()
            assert line.startswith("gputrace: attached to process"), line
            assert agent.stdout.readline().startswith("attach ")
        return job

    def listed(self, *jobs, user=None):
        """Their rows in `ps`, which also has whatever else runs on this machine."""
        rows = {row["pid"]: row for row in json.loads((user or self.user).output("ps", "--format", "json"))}
        return [rows.get(getattr(job, "pid", job)) for job in jobs]

    def await_state(self, job, state):
        wait_until(lambda: (self.listed(job)[0] or {}).get("state") == state)

    def stored(self, sql):
        return query(self.service.database if self.service else self.user.database, sql)
