"""Measures the speed of PyTorch jobs after ten attaches, or what an idle injector costs one.

tests/gpu/test_attach.py uses the same jobs.
"""

import argparse
import math
import os
import select
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

ATTACHES = 10
PATIENCE_S = 60
IDLE_ROUNDS = 40
# Whom root runs everything as.
ORDINARY_USER = 61010
# How each PyTorch job is started, and what it runs. The first is never attached.
TORCH_JOBS = {
    "alone": ("untraced", "training"),
    "untraced": ("untraced", "training"),
    "idle": ("idle", "training"),
    "graph": ("paused", "graph"),
    "deep": ("untraced", "deep"),
}
# The host's speed drifts, so a job that is bound by it is timed against the one that runs alone.
HOST_BOUND = ["untraced", "idle"]


class Site:
    """A folder with a copy of the bundle, in which an ordinary user runs commands."""

    def __init__(self, bundle: Path, folder: Path) -> None:
        self.folder = folder
        self.processes: list[subprocess.Popen[str]] = []
        shutil.copytree(bundle, folder / "bundle")
        self.gputrace = str(folder / "bundle" / "bin" / "gputrace")
        self.user = ORDINARY_USER if os.geteuid() == 0 else None
        if self.user:
            os.chown(folder, self.user, self.user)
        own = {"HOME": str(folder), "TMPDIR": str(folder), "USER": "ordinary", "PYTHONFAULTHANDLER": "1"}
        self.environment = os.environ | own | {"GPUTRACE_SOCKET": str(folder / "none.sock")}

    def copy_in(self, path: Path) -> str:
        return str(shutil.copy(path, self.folder))

    def start(self, command: Sequence[str], log: Path, **variables: str) -> "subprocess.Popen[str]":
        with log.open("a") as errors:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.environment | variables,
                user=self.user,
                group=self.user,
                extra_groups=[] if self.user else None,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
        self.processes.append(process)
        return process


@contextmanager
def open_site(bundle: Path) -> Iterator[Site]:
    with tempfile.TemporaryDirectory(prefix="gputrace-") as folder:
        site = Site(bundle, Path(folder))
        try:
            yield site
        finally:
            for process in site.processes:
                process.kill()
                process.wait()


@dataclass
class Attach:
    status: int | None  # None if it never ended.
    seconds: float
    footprint: str
    summary: str


@dataclass
class Job:
    """A program that takes the orders of loop.py. One that has died or hung answers them all with nothing."""

    site: Site
    name: str
    attaches: list[Attach] = field(default_factory=list)
    step_us: dict[str, Sequence[float]] = field(default_factory=dict)

    def start(self, way: str, command: Sequence[str]) -> "Job":
        self.log, self.database = self.site.folder / f"{self.name}.log", self.site.folder / f"{self.name}.db"
        launcher = {"paused": ["--paused"], "traced": ["--collect", "counts", "--db", str(self.database)]}.get(way)
        injector = {"CUDA_INJECTION64_PATH": str(self.site.folder / "bundle" / "lib" / "libgputrace.so")}
        words = [self.site.gputrace, "run", *launcher, *command] if launcher else command
        self.process = self.site.start(words, self.log, **(injector if way == "idle" else {}))
        return self

    def ask(self, order: str) -> str:
        assert self.process.stdin and self.process.stdout
        with suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), f"{order}\n".encode())
        if not select.select([self.process.stdout], [], [], PATIENCE_S)[0]:
            self.abort()
        return self.process.stdout.readline().strip()

    def abort(self) -> None:
        """Python then prints where its threads were."""
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/comm")
        with self.log.open("a") as log:
            print("hung, with threads", *(path.read_text().strip() for path in tasks), file=log)
        self.process.send_signal(6)

    def pin(self, cores: set[int]) -> None:
        for task in Path(f"/proc/{self.process.pid}/task").glob("*"):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(task.name), cores)

    def footprint(self) -> str:
        if self.process.poll() is not None:
            return f"ended with {self.process.returncode}"
        folder = Path(f"/proc/{self.process.pid}")
        resident_mb = int((folder / "statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20
        return f"{resident_mb} MiB, {len(os.listdir(folder / 'task'))} threads, {len(os.listdir(folder / 'fd'))} files"

    def injector_cpu_s(self) -> float:
        tasks = Path(f"/proc/{self.process.pid}/task").iterdir()
        ours = (task for task in tasks if (task / "comm").read_text().startswith("gputrace"))
        return sum(int((task / "schedstat").read_text().split()[0]) for task in ours) / 1e9

    def attach(self, collect: str) -> Attach:
        log, start = self.site.folder / f"{self.name}-{len(self.attaches)}.log", time.monotonic()
        options = ["--for", "500ms", "--collect", collect, "--db", str(self.database)]
        client = self.site.start([self.site.gputrace, "attach", *options, str(self.process.pid)], log)
        try:
            client.wait(PATIENCE_S / 2)
        except subprocess.TimeoutExpired:
            client.kill()
        self.attaches.append(Attach(client.returncode, time.monotonic() - start, self.footprint(), log.read_text()))
        return self.attaches[-1]

    def attach_often(self, collectors: Sequence[str]) -> None:
        self.ask("run")
        for index in range(ATTACHES):
            if self.attach(collectors[index % len(collectors)]).status != 0:
                break
        self.ask("rest")

    def finish(self) -> int:
        self.process.communicate(timeout=PATIENCE_S)
        return self.process.returncode


def time_in_turn(jobs: Sequence[Job], label: str, rounds: int) -> None:
    """One at a time, since they share the GPU, and on one core, since cores differ by more than is to be measured."""
    cores = os.sched_getaffinity(0)
    for job in jobs:
        job.pin({max(cores)})
    times = [[float(job.ask("time") or "nan") for job in jobs] for _ in range(rounds)]
    for job, own in zip(jobs, zip(*times, strict=True), strict=True):
        job.step_us[label] = own
        job.pin(cores)


def exercise(jobs: Sequence[Job], collectors: Sequence[str], rounds: int) -> None:
    """Times them, attaches to all but the one called "alone" side by side, and times them again."""
    for job in jobs:
        job.ask("rest")
    time_in_turn(jobs, "before", rounds)
    with ThreadPoolExecutor(len(jobs)) as pool:
        list(pool.map(lambda job: job.attach_often(collectors), [job for job in jobs if job.name != "alone"]))
    time_in_turn(jobs, "after", rounds)


def relative_step(jobs: dict[str, Job], name: str, label: str) -> float:
    own = jobs[name].step_us[label]
    if name not in HOST_BOUND or "alone" not in jobs:
        return statistics.median(own)
    return statistics.median(step / alone for step, alone in zip(own, jobs["alone"].step_us[label], strict=True))


def speed_table(jobs: dict[str, Job]) -> str:
    lines = ["| Job | Step, µs | After, as a multiple | After the first attach | After the last |", "|---" * 5 + "|"]
    for name, job in jobs.items():
        before, after = (relative_step(jobs, name, label) for label in ("before", "after"))
        first, last = (job.attaches[index].footprint if job.attaches else "" for index in (0, -1))
        lines.append(
            f"| {name} | {statistics.median(job.step_us['before']):.1f} | {after / before:.3f} | {first} | {last} |"
        )
    return "\n".join(lines)


def torch_command(site: Site) -> list[str]:
    return [sys.executable, site.copy_in(Path(__file__).with_name("loop.py"))]


def start_torch_jobs(site: Site, command: Sequence[str]) -> dict[str, Job]:
    return {name: Job(site, name).start(way, [*command, kind]) for name, (way, kind) in TORCH_JOBS.items()}


def print_idle_cost(site: Site, pairs: int) -> None:
    """Two like processes differ by more than is to be measured, so there are several of each."""
    command, ways = [*torch_command(site), "training"], ["untraced", "idle"] * pairs
    jobs = [Job(site, f"{way}{index}").start(way, command) for index, way in enumerate(ways)]
    for job in jobs:
        job.ask("rest")
    start, cpu_s = time.monotonic(), jobs[1].injector_cpu_s()
    time_in_turn(jobs, "idle", IDLE_ROUNDS)
    share = (jobs[1].injector_cpu_s() - cpu_s) / (time.monotonic() - start)
    usual = [statistics.median(turn) for turn in zip(*(job.step_us["idle"] for job in jobs), strict=True)]
    steps = [statistics.median(a / b for a, b in zip(job.step_us["idle"], usual, strict=True)) for job in jobs]
    ratios = [idle / untraced for untraced, idle in zip(steps[::2], steps[1::2], strict=True)]
    mean, error = statistics.mean(ratios), statistics.stdev(ratios) / math.sqrt(pairs)
    print(f"With the idle injector, a step takes {mean:.3f} times as long, with a standard error of {error:.3f}.")
    print(f"Its thread takes {share:.3%} of a core.")


def print_speed_after(site: Site) -> None:
    jobs = start_torch_jobs(site, torch_command(site))
    exercise(list(jobs.values()), ["counts", "counts,memory"], rounds=400)
    for job in jobs.values():
        if any(attach.status != 0 for attach in job.attaches) or not job.ask("check").endswith(" 0"):
            sys.exit(f"{job.name} went wrong:\n{job.log.read_text()}{job.attaches[-1:]}")
    print(speed_table(jobs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path, help="what scripts/bundle wrote")
    parser.add_argument(
        "--idle", type=int, metavar="PAIRS", help="measure the idle injector, on this many pairs of jobs"
    )
    options = parser.parse_args()
    if options.idle is not None and options.idle < 2:
        parser.error("--idle needs at least 2 pairs")
    with open_site(options.bundle) as site:
        if options.idle:
            print_idle_cost(site, options.idle)
        else:
            print_speed_after(site)


if __name__ == "__main__":
    main()
