"""Runs the test programs, with and without the bundle, and asks Nsight Compute about them."""

import csv
import io
import os
import shutil
import sqlite3
import subprocess
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest
from agreement import assert_agrees

TIERS = ["uniform", "spare", "spill"]
TIMEOUT_S = 100
MODELS = Path(__file__).parents[2] / "bench" / "models.py"
GAPS = "diagnostics WHERE cause != 'recursion'"
BLIND_SPOTS = ["accesses_not_decoded", "calls_not_traced", "instructions_not_probed"]
# With the collectors `all`, these options turn on all that there is.
EVERYTHING = ["--guards", "--timestamps"]
# Every collector whose data stays small however long a kernel runs.
BOUNDED = "counts,memory,positions,warps"


def cap_for(collect):
    """Options for a kernel that spins, and so streams without end."""
    return ["--max-size", "2M"] if collect == "all" else []


def need(module):
    if not find_spec(module):
        pytest.skip(f"needs {module}")


def checksums(process):
    """Of bench/suite.cu."""
    assert process.returncode == 0, process.stderr
    return {words[1]: words[-1] for words in map(str.split, process.stdout.splitlines())}


def digests(process):
    assert process.returncode == 0, process.stderr[-1500:]
    return [line.split()[-1] for line in process.stdout.splitlines()]


def run(command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    # In a session of its own, since some programs signal their whole group, as a terminal does.
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=TIMEOUT_S, check=False, start_new_session=True
    )


@dataclass
class Trace:
    process: subprocess.CompletedProcess
    gputrace: Path
    database: Path
    coverage: object = None

    def rows(self, sql):
        connection = sqlite3.connect(self.database)
        try:
            return connection.execute(sql).fetchall()
        finally:
            connection.close()

    def decoded(self, sql):
        """For the tables that need gputrace's own code. Numbers come back as numbers."""
        result = run([self.gputrace, "query", "--db", self.database, "--format", "csv", sql])
        assert result.returncode == 0, result.stderr
        rows = list(csv.reader(io.StringIO(result.stdout)))[1:]
        return [tuple(int(cell) if cell.isdigit() else cell for cell in row) for row in rows]

    def causes(self):
        return dict(self.rows(f"SELECT cause, sum(count) FROM {GAPS} GROUP BY 1"))

    def counts_of(self, opcode):
        """The warp and thread count of the opcode in each launch that has it."""
        return self.decoded(
            f"""SELECT sum(c.warp_count), sum(c.thread_count)
                FROM launches l JOIN launch_counts c ON c.launch_id = l.id
                JOIN instructions i ON i.kernel_id = l.kernel_id AND i.pc = c.pc
                WHERE i.opcode = '{opcode}' GROUP BY l.process_id, l.seq ORDER BY l.process_id, l.seq"""
        )

    def assert_whole(self, allowed=()):
        assert self.process.returncode == 0, self.process.stderr
        assert [row for row in self.rows(f"SELECT cause, message FROM {GAPS}") if row[0] not in allowed] == []
        assert self.rows("SELECT state FROM sessions") == [("complete",)]
        assert self.rows("SELECT DISTINCT instrumented FROM launches") == [(1,)]


class Lab:
    def __init__(self, bundle, programs, folder):
        self.bundle, self.programs, self.folder = bundle, programs, folder
        self.runs = 0

    def untraced(self, program, *arguments):
        return run([self.programs / program, *arguments])

    def trace(self, program, *arguments, collect="counts", options=(), **variables):
        self.runs += 1
        gputrace, database = self.bundle / "bin" / "gputrace", self.folder / f"{self.runs}.db"
        command = [gputrace, "run", "--db", database, "--collect", collect, *options, self.programs / program]
        process = run([*command, *arguments], GPUTRACE_SOCKET=self.folder / "none.sock", **variables)
        trace = Trace(process, gputrace, database)
        trace.coverage = assert_agrees(trace)
        return trace

    def unchanged(self, *command, **options):
        """Traces a program, and checks that it prints and returns what it does untraced."""
        expected, trace = self.untraced(*command), self.trace(*command, **options)
        assert expected.stdout or expected.returncode == 0, expected.stderr
        assert "error" not in expected.stderr
        assert trace.process.stdout.splitlines() == expected.stdout.splitlines(), trace.process.stderr[-1500:]
        assert trace.process.returncode == expected.returncode, trace.process.stderr[-1500:]
        return trace

    def profile(self, options, program, *arguments):
        """Nsight Compute's CSV, as lists of cells."""
        if not shutil.which("ncu"):
            pytest.skip("needs Nsight Compute")
        log = self.folder / "ncu.csv"
        result = run(["ncu", "--csv", "--log-file", log, *options, self.programs / program, *arguments])
        assert result.returncode == 0, log.read_text()
        return [row for row in csv.reader(log.read_text().splitlines()) if len(row) > 1]

    def profiled_totals(self, program, *arguments):
        """The warp instructions of each launch."""
        header, *rows = self.profile(["--metrics", "smsp__inst_executed.sum"], program, *arguments)
        return [int(row[header.index("Metric Value")].replace(",", "")) for row in rows]
