"""Measures what tracing costs, and prints the tables of docs/performance.md."""

import argparse
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import product
from pathlib import Path

ROUNDS = 3
REPEATS = 21
LAUNCH_WORKLOAD = "launches"
LAUNCHES_PER_RUN = 1000
SOAK_LAUNCHES = 1_000_000
STREAMED_REPEATS = {"saxpy": 40, "transpose_tiled": 20, "matmul_tiled": 1, "gather": 2}
COUNTING_MODES = ["timeline", "counts", "counts,memory"]
# With the shift of each one's size, which keeps its run to seconds.
DETAILED_MODES = {"positions": 0, "warps": 3, "instructions": 3, "values": 8}
DETAILED_WORKLOADS = ["saxpy", "transpose_tiled", "collatz"]
MODELS = ["transformer", "resnet"]
# `memory` cannot see what cuBLAS's wgmma reads.
FAULTS = "SELECT count(*) FROM diagnostics WHERE cause != 'accesses_not_decoded'"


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
        if result.returncode or (collect and self.value(FAULTS)):
            sys.exit(f"{' '.join(command)} did not give a whole trace:\n{result.stderr}")
        return [line.split() for line in result.stdout.splitlines()]

    def run(self, collect: str | None, *arguments: str, program: str = "suite") -> dict[str, Timing]:
        return {words[1]: Timing(float(words[5]), words[7]) for words in self.output(collect, program, *arguments)}

    def value(self, sql: str) -> int:
        with closing(sqlite3.connect(self.database)) as connection:
            return int(connection.execute(sql).fetchone()[0])


def median_times(
    run: Callable[[str | None], dict[str, Timing]], modes: list[str], rounds: int
) -> list[dict[str, float]]:
    """Untraced, then in each mode. They take turns, so that a drift in the clocks falls on all of them."""
    turns = [[run(mode) for mode in [None, *modes]] for _ in range(rounds)]
    names = turns[0][0]
    for name in names:
        if len({timings[name].checksum for turn in turns for timings in turn}) != 1:
            sys.exit(f"tracing changed the result of {name}")
    return [
        {name: statistics.median(timings[name].median_ms for timings in runs) for name in names}
        for runs in zip(*turns, strict=True)
    ]


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |")


def print_heading(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")


def print_ratios(title: str, name: str, times: list[dict[str, float]]) -> None:
    base, *traced = (mode[name] for mode in times)
    print_row(title, f"{base:.3f}", *(f"{each / base:.2f}" for each in traced))


def print_counting_costs(bench: Bench) -> None:
    untraced, *traced = times = median_times(lambda mode: bench.run(mode, "-r", str(REPEATS)), COUNTING_MODES, ROUNDS)
    kernels = [name for name in untraced if name != LAUNCH_WORKLOAD]
    print_heading("Workload", "Untraced, ms", *(f"`{mode}`" for mode in COUNTING_MODES))
    for name in kernels:
        print_ratios(f"`{name}`", name, times)
    means = (statistics.geometric_mean(mode[name] / untraced[name] for name in kernels) for mode in traced)
    print_row("Geometric mean", "", *(f"{mean:.2f}" for mean in means))
    print_ratios(f"{LAUNCHES_PER_RUN:,} launches of one warp", LAUNCH_WORKLOAD, times)


def print_model_costs(bench: Bench) -> None:
    if not find_spec("torch"):
        print("The models need PyTorch, which this Python lacks.")
        return
    script = str(Path(__file__).with_name("models.py"))
    times = median_times(lambda mode: bench.run(mode, script, *MODELS, program=sys.executable), COUNTING_MODES, 1)
    print_heading("A step of", "Untraced, ms", *(f"`{mode}`" for mode in COUNTING_MODES))
    for name in MODELS:
        print_ratios(f"`{name}`", name, times)


def detailed_ratios(bench: Bench, mode: str, shift: int) -> list[str]:
    arguments = ["-r", "3", "-s", str(shift), *DETAILED_WORKLOADS]
    untraced, traced = median_times(lambda collect: bench.run(collect, *arguments), [mode], 1)
    return [f"{traced[name] / untraced[name]:.1f}" for name in DETAILED_WORKLOADS]


def print_detailed_costs(bench: Bench) -> None:
    print_heading("Collector", "Size", *(f"`{name}`" for name in DETAILED_WORKLOADS))
    for mode, shift in DETAILED_MODES.items():
        print_row(f"`{mode}`", f"1/{2**shift}" if shift else "full", *detailed_ratios(bench, mode, shift))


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
    print("| A million launches | Tracing | Host MiB, at 20% | At the end | GPU MiB, at 20% | At the end |")
    print("|---|---|---|---|---|---|")
    for way, collect in product(["direct", "graph"], [None, "timeline", "counts,memory"]):
        _, early, *_, last = bench.output(collect, "soak", way)
        if collect and bench.value("SELECT count(end_ns) FROM launches") != SOAK_LAUNCHES:
            sys.exit(f"launches are missing from the {way} run")
        print(f"| {way} | {f'`{collect}`' if collect else 'none'} | {early[2]} | {last[2]} | {early[4]} | {last[4]} |")


TABLES = {
    "counts": print_counting_costs,
    "models": print_model_costs,
    "accesses": print_streaming_rates,
    "detail": print_detailed_costs,
    "footprint": print_memory_growth,
}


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
            print()


if __name__ == "__main__":
    main()
