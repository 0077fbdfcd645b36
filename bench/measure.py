"""Measures what tracing costs, and prints the tables of docs/performance.md."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import counting
import model_steps
import overheads
import streaming
from runs import Bench

TABLES = {
    "kernels": counting.print_kernels,
    "models": model_steps.print_models,
    "launches": counting.print_launches,
    "accesses": streaming.print_accesses,
    "instructions": streaming.print_instructions,
    "details": streaming.print_details,
    "first": overheads.print_first_launches,
    "trivial": overheads.print_trivial_run,
    "footprint": overheads.print_footprint,
    "daemon": overheads.print_daemon,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path, help="what scripts/bundle wrote")
    parser.add_argument("programs", type=Path, help="a folder with suite.cu and soak.cu, compiled")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES, help="print just these tables")
    parser.add_argument("--nvbit", type=Path, help="a folder with NVBit's tools, built, to measure as well")
    parser.add_argument("--no-ncu", action="store_true", help="leave out Nsight Compute, though it is on PATH")
    options = parser.parse_args()
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    print(f"{subprocess.check_output(query, text=True).strip()}, {len(os.sched_getaffinity(0))} cores\n")
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder) / "trace" / "bench.db"
        database.parent.mkdir()
        nvbit = options.nvbit and options.nvbit.resolve()
        bench = Bench(options.bundle.resolve(), options.programs.resolve(), database, nvbit, not options.no_ncu)
        for name in options.only:
            TABLES[name](bench)
            print()


if __name__ == "__main__":
    main()
