"""Measures each report's time and peak memory on a long job, and how much of the file a query on one launch reads.

Usage: python3 bench/reports.py BUILD [--keep FILE] [--launches N] [--accesses N]

BUILD is a meson build folder with the tests' tools. The job is made up, so no GPU is needed. A database that --keep
names is made only if it is not there.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent / "tests"
REPORTS = ["summary", "kernels", "opcodes", "lines", "memory", "source", "balance", "ranks", "hang"]
MOST_SECONDS, MOST_BYTES = 2, 300e6
FIRST_WITH_ACCESSES = "SELECT min(launch_id) FROM stored_chunks"


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    peak_bytes: int
    read_bytes: int


def measure(command: list[str | Path], errors: int | None = None) -> Cost:
    start = time.monotonic()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
    # What it read can be seen only until it is reaped.
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    wall_s = time.monotonic() - start
    read_bytes = int(re.findall(r"rchar: (\d+)", Path(f"/proc/{child.pid}/io").read_text())[0])
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss, read_bytes)


def make_database(build: Path, database: Path, launches: int, accesses: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        capture = Path(folder) / "job.capture"
        maker = [sys.executable, str(TESTS / "client/made_up_job.py"), str(build / "tests/daemon/chunk-tool")]
        environment = os.environ | {"PYTHONPATH": str(TESTS)}
        subprocess.run([*maker, str(launches), str(accesses), capture], env=environment, check=True)
        replay: list[str | Path] = [build / "client/gputrace", "replay", "--db", database, capture]
        subprocess.run(replay, check=True, stdout=subprocess.DEVNULL)


def print_costs(gputrace: Path, database: Path) -> bool:
    """Returns whether all are within the limits."""
    query: list[str | Path] = [gputrace, "query", "--db", database, "--format", "csv"]
    launch = subprocess.check_output([*query, FIRST_WITH_ACCESSES], text=True).splitlines()[1]
    if not launch.isdigit():
        sys.exit("No launch has accesses: ask for more with --accesses.")
    commands = [["report", name] for name in REPORTS]
    commands += [["report", name, "--launch", launch] for name in ("summary", "memory")]
    commands += [["query", f"SELECT count(*) FROM accesses WHERE launch_id = {launch}"]]
    print(f"The database has {database.stat().st_size / 1e6:.0f} MB.\n")
    print("| Command | Wall, s | CPU, s | Peak memory, MB | Read, MB |\n|---|---|---|---|---|")
    costs = []
    for words in commands:
        cost = measure([gputrace, *words, "--db", database])
        figures = f"{cost.wall_s:.2f} | {cost.cpu_s:.2f} | {cost.peak_bytes / 1e6:.0f} | {cost.read_bytes / 1e6:.1f}"
        print(f"| `{' '.join(words)}` | {figures} |", flush=True)
        costs.append(cost)
    return all(cost.cpu_s < MOST_SECONDS and cost.peak_bytes < MOST_BYTES for cost in costs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=Path)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--launches", type=int, default=1_000_000)
    parser.add_argument("--accesses", type=int, default=100_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        database = arguments.keep or Path(folder) / "job.db"
        if not database.exists():
            make_database(arguments.build, database, arguments.launches, arguments.accesses)
        return 0 if print_costs(arguments.build / "client/gputrace", database) else 1


if __name__ == "__main__":
    sys.exit(main())
