"""Measures what tracing costs, and prints the tables of docs/performance.md."""

import argparse
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from itertools import product
from pathlib import Path

ROUNDS = 3
REPEATS = 21
LAUNCH_WORKLOAD = "launches"
LAUNCHES_PER_RUN = 1000
SOAK_LAUNCHES = 1_000_000
STREAMED_REPEATS = {"saxpy": 40, "transpose_tiled": 20, "matmul_tiled": 1, "gather": 2}


@dataclass
class Timing:
    median_ms: float
    checksum: str


@dataclass
class Bench:
    bundle: Path
    programs: Path
    database: Path

    def output(self, collect: str | None, program: str, *arguments: str) -> list[list[str]]:
        """Runs a program, traced unless `collect` is None. A trace with anything missing ends the benchmark."""
        for path in self.database.parent.iterdir():
            path.unlink()
        tracer = [str(self.bundle / "bin/gputrace"), "run", "--db", str(self.database), "--collect", str(collect)]
        command = [*(tracer if collect else []), str(self.programs / program), *arguments]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode or (collect and self.value("SELECT count(*) FROM diagnostics")):
            sys.exit(f"{' '.join(command)} did not give a whole trace:\n{result.stderr}")
        return [line.split() for line in result.stdout.splitlines()]

    def run(self, collect: str | None, *arguments: str) -> dict[str, Timing]:
        return {words[1]: Timing(float(words[5]), words[7]) for words in self.output(collect, "suite", *arguments)}

    def value(self, sql: str) -> int:
        with closing(sqlite3.connect(self.database)) as connection:
            return int(connection.execute(sql).fetchone()[0])


def median_times(bench: Bench, modes: list[str | None]) -> list[dict[str, float]]:
    """The modes take turns, so that a drift in the clocks falls on all of them."""
    rounds = [[bench.run(mode, "-r", str(REPEATS)) for mode in modes] for _ in range(ROUNDS)]
    names = rounds[0][0]
    for name in names:
        if len({run[name].checksum for runs in rounds for run in runs}) != 1:
            sys.exit(f"tracing changed the result of {name}")
    return [
        {name: statistics.median(run[name].median_ms for run in runs) for name in names}
        for runs in zip(*rounds, strict=True)
    ]


def print_counting_costs(bench: Bench) -> None:
    untraced, timeline, counts = median_times(bench, [None, "timeline", "counts"])
    kernels = [name for name in untraced if name != LAUNCH_WORKLOAD]
    print("| Workload | Untraced, ms | `timeline` | `counts` |\n|---|---|---|---|")
    for name in kernels:
        base = untraced[name]
        print(f"| `{name}` | {base:.3f} | {timeline[name] / base:.2f} | {counts[name] / base:.2f} |")
    means = [statistics.geometric_mean(mode[name] / untraced[name] for name in kernels) for mode in (timeline, counts)]
    print(f"| Geometric mean | | {means[0]:.2f} | {means[1]:.2f} |")
    base = untraced[LAUNCH_WORKLOAD]
    ratios = " | ".join(f"{mode[LAUNCH_WORKLOAD] / base:.2f}" for mode in (timeline, counts))
    print(f"| {LAUNCHES_PER_RUN:,} launches of one warp | {base:.3f} | {ratios} |\n")


def print_streaming_rates(bench: Bench) -> None:
    print("| Workload | Records, M | M records/s | Bytes a record | Times untraced |\n|---|---|---|---|---|")
    for name, repeats in STREAMED_REPEATS.items():
        untraced = bench.run(None, "-r", str(repeats), name)[name]
        traced = bench.run("accesses", "-r", str(repeats), name)[name]
        stored_ns = time.time_ns()
        if traced.checksum != untraced.checksum:
            sys.exit(f"tracing changed the result of {name}")
        records = bench.value("SELECT sum(records) FROM launches")
        seconds = (stored_ns - bench.value("SELECT min(queued_ns) FROM launches")) / 1e9
        size = sum(path.stat().st_size for path in bench.database.parent.iterdir())
        rate, slowdown = records / seconds / 1e6, traced.median_ms / untraced.median_ms
        print(f"| `{name}` | {records / 1e6:.0f} | {rate:.1f} | {size / records:.2f} | {slowdown:.0f} |")


def print_memory_growth(bench: Bench) -> None:
    print("\n| A million launches | Tracing | Host MiB, at 20% | At the end | GPU MiB, at 20% | At the end |")
    print("|---|---|---|---|---|---|")
    for way, collect in product(["direct", "graph"], [None, "timeline", "counts"]):
        _, early, *_, last = bench.output(collect, "soak", way)
        if collect and bench.value("SELECT count(end_ns) FROM launches") != SOAK_LAUNCHES:
            sys.exit(f"launches are missing from the {way} run")
        print(f"| {way} | {f'`{collect}`' if collect else 'none'} | {early[2]} | {last[2]} | {early[4]} | {last[4]} |")


TABLES = {"counts": print_counting_costs, "accesses": print_streaming_rates, "memory": print_memory_growth}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path, help="what scripts/bundle wrote")
    parser.add_argument("programs", type=Path, help="a folder with suite.cu and soak.cu, compiled")
    parser.add_argument("--only", choices=TABLES, help="print just this table")
    options = parser.parse_args()
    gpus = subprocess.check_output(
        ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], text=True
    )
    print(f"{gpus.strip()}, {len(os.sched_getaffinity(0))} cores\n")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.bundle, options.programs, Path(folder) / "bench.db")
        for name in [options.only] if options.only else TABLES:
            TABLES[name](bench)


if __name__ == "__main__":
    main()
