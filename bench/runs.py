"""Runs the benchmark's programs untraced, under gputrace or under a peer, and checks what they give."""

import os
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

# `memory` cannot see what cuBLAS's wgmma reads.
FAULTS = "SELECT count(*) FROM diagnostics WHERE cause != 'accesses_not_decoded'"
MODELS_SCRIPT = str(Path(__file__).with_name("models.py"))


@dataclass(frozen=True)
class Mode:
    title: str
    options: Sequence[str] = ()  # Of `gputrace run`, if it is used.
    launcher: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)


UNTRACED = Mode("Untraced")


def ours(selection: str) -> Mode:
    """SASS text is left out, since it is nvdisasm's time, and is paid once for each kernel that a database lacks."""
    return Mode(f"`{selection}`", ["--collect", *selection.split()], variables={"GPUTRACE_SYMBOLS": "lines"})


@dataclass
class Timing:
    first_ms: float
    median_ms: float
    checksum: str


@dataclass
class Run:
    lines: list[list[str]]
    log: str
    seconds: float
    end_ns: int

    @property
    def timings(self) -> dict[str, Timing]:
        results = (words for words in self.lines if words[:1] in (["SUITE"], ["MODEL"]))
        return {words[1]: Timing(float(words[3]), float(words[5]), words[7]) for words in results}


@dataclass
class Bench:
    bundle: Path
    programs: Path
    database: Path  # Alone in its folder.
    nvbit: Path | None
    wants_nsight: bool

    @property
    def gputrace(self) -> str:
        return str(self.bundle / "bin/gputrace")

    def nvbit_tools(self, *names: str) -> list[Mode]:
        """NVBit calls nvdisasm and cuobjdump, which may lie beside the tools."""
        if not self.nvbit:
            return []
        path = {"PATH": f"{self.nvbit}:{os.environ['PATH']}"}
        return [
            Mode(f"NVBit `{name}`", variables=path | {"CUDA_INJECTION64_PATH": str(self.nvbit / f"{name}.so")})
            for name in names
        ]

    def clear(self) -> None:
        for path in self.database.parent.iterdir():
            path.unlink()

    def command(self, mode: Mode, program: str, *arguments: str) -> list[str]:
        tracer = [self.gputrace, "run", "--db", str(self.database), *mode.options] if mode.options else mode.launcher
        return [*tracer, str(self.programs / program), *arguments]

    def check_whole(self, mode: Mode, status: int, log: str) -> None:
        """A failure, or a trace with anything missing, ends the benchmark."""
        if status or (mode.options and self.value(FAULTS)):
            sys.exit(f"{mode.title} did not give a whole trace:\n{log}")

    def run(self, mode: Mode, program: str, *arguments: str) -> Run:
        self.clear()
        command, start = self.command(mode, program, *arguments), time.perf_counter()
        result = subprocess.run(command, capture_output=True, text=True, check=False, env=os.environ | mode.variables)
        seconds, end_ns = time.perf_counter() - start, time.time_ns()
        self.check_whole(mode, result.returncode, f"{' '.join(command)}\n{result.stderr}")
        return Run([line.split() for line in result.stdout.splitlines()], result.stderr, seconds, end_ns)

    def value(self, sql: str) -> int:
        with closing(sqlite3.connect(self.database)) as connection:
            return int(connection.execute(sql).fetchone()[0])

    def stored_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.database.parent.iterdir())


def check_unchanged(runs: Sequence[Run]) -> None:
    for name in runs[0].timings:
        if len({run.timings[name].checksum for run in runs}) != 1:
            sys.exit(f"tracing changed the result of {name}")


def median_times(run: Callable[[Mode], Run], modes: Sequence[Mode], rounds: int) -> list[dict[str, float]]:
    """Untraced, then in each mode. They take turns, so that a drift in the clocks falls on all of them."""
    turns = [[run(mode) for mode in [UNTRACED, *modes]] for _ in range(rounds)]
    check_unchanged([each for turn in turns for each in turn])
    return [
        {name: statistics.median(each.timings[name].median_ms for each in runs) for name in runs[0].timings}
        for runs in zip(*turns, strict=True)
    ]


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")


def figure(number: float) -> str:
    return f"{number:,.{2 if number < 10 else 1 if number < 100 else 0}f}"
