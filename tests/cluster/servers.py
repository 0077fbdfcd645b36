"""A real sshd and a real Slurm, on loopback, with throw-away keys and settings of their own."""

import os
import shlex
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from daemon.harness import PATIENCE_S, wait_until

SYSTEM_PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
# Without the variables of any cluster that this machine may belong to.
CLEAN_ENVIRONMENT = {"PATH": SYSTEM_PATH}


def reserve_port():
    """A socket that refuses connections, or once it listens, lets them hang."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    return holder


def stop(process):
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(timeout=10)
    process.kill()
    process.wait()


class Sshd:
    """The hosts n01 to n99 are all this server, and differ in $NODE. The hosts `dead` and `mute` never answer."""

    def __init__(self, folder):
        self.folder, self.dead, self.mute = folder, reserve_port(), reserve_port()
        self.mute.listen()
        for key in ("host_key", "user_key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        (folder / "known_hosts").write_text("test " + (folder / "host_key.pub").read_text())
        with reserve_port() as holder:
            self.port = holder.getsockname()[1]
        (folder / "sshd_config").write_text(f"""
            ListenAddress 127.0.0.1:{self.port}
            HostKey {folder}/host_key
            AuthorizedKeysFile {folder}/user_key.pub
            PidFile none
            StrictModes no
            PasswordAuthentication no
            KbdInteractiveAuthentication no
            PermitUserRC no
            AcceptEnv *
            """)
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
        log = folder / "sshd.log"
        log.touch()
        self.process = subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", folder / "sshd_config", "-E", log])
        wait_until(lambda: "listening" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()

    def command(self, config, variables):
        """Writes an ssh configuration that gives the nodes these variables, and returns the ssh that uses it."""
        settings = " ".join(f'"{name}={value}"' for name, value in variables.items())
        nodes = "".join(f"Host n{n:02}\n SetEnv NODE=n{n:02} {settings}\n" for n in range(1, 100))
        config.write_text(f"""{nodes}
            Host dead
              Port {self.dead.getsockname()[1]}
            Host mute
              Port {self.mute.getsockname()[1]}
            Host *
              HostName 127.0.0.1
              Port {self.port}
              HostKeyAlias test
              UserKnownHostsFile {self.folder}/known_hosts
              IdentityFile {self.folder}/user_key
              IdentityAgent none
              KexAlgorithms curve25519-sha256
            """)
        return shlex.join(["ssh", "-F", str(config)])

    def stop(self):
        stop(self.process)
        self.dead.close()
        self.mute.close()


SLURM_CONF = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=1
MessageTimeout=4
NodeName=n[1-3] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[7001-7003] CPUs=8
PartitionName=all Nodes=ALL Default=YES State=UP
"""


class Slurm:
    """The nodes n1 to n3, in a network of their own that has only loopback. Each sees only its own processes."""

    def __init__(self, folder):
        self.folder, self.processes = folder, {}
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf")}
        (folder / "slurm.conf").write_text(SLURM_CONF.format(folder=folder))
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)

    def start(self):
        # Slurm looks its addresses up only if the machine has one besides 127.0.0.1.
        set_up = "hostname localhost && ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo up && exec cat"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = subprocess.Popen(["unshare", "-n", "-u", "sh", "-c", set_up], env=CLEAN_ENVIRONMENT, **pipes)
        self.processes["network"] = holder
        assert holder.stdout.readline() == b"up\n"
        self.inside = ["nsenter", "-t", str(holder.pid), "-n", "-u"]
        files = {"socket": "sock", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        self.spawn("munge", "munged", "-F", "-f", *(f"--{o}={self.folder}/munge.{end}" for o, end in files.items()))
        wait_until((self.folder / "munge.sock").exists)
        self.spawn("controller", "slurmctld", "-D", "-c")
        for node in ("n1", "n2", "n3"):
            self.spawn(node, "unshare", "--pid", "--mount-proc", "--kill-child", "slurmd", "-D", "-N", node)
        wait_until(lambda: self.output("sinfo", "-h", "-t", "idle", "-o", "%D") == "3")

    def spawn(self, name, *words):
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                [*self.inside, *words], env=CLEAN_ENVIRONMENT | self.variables, stdout=log, stderr=log, cwd=self.folder
            )

    def output(self, *words):
        keywords = {"env": CLEAN_ENVIRONMENT | self.variables, "text": True, "timeout": PATIENCE_S}
        return subprocess.run([*self.inside, *words], capture_output=True, **keywords).stdout.strip()

    def allocate(self, nodes):
        """Returns the id of a job that holds these nodes and runs nothing."""
        self.output("salloc", "--no-shell", "--nodelist", nodes, "--job-name", "test")
        return max(self.output("squeue", "-h", "-o", "%A").split(), key=int)

    def stop(self):
        for name in list(reversed(self.processes)):
            self.kill(name)

    def kill(self, name):
        """A node takes all its processes with it."""
        self.processes[name].kill()
        self.processes.pop(name).wait()
