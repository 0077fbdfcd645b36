"""The tables of what counting costs: for kernels, and for each launch."""

import shutil
import statistics
from collections.abc import Sequence

from runs import Bench, Mode, figure, median_times, ours, print_heading, print_row

KERNELS = ["saxpy", "transpose_naive", "transpose_tiled", "matmul_tiled", "gather", "collatz", "reduce", "histogram"]
KERNELS += ["cublas_fp32", "cublas_bf16"]
MODES = [ours("timeline"), ours("counts"), ours("memory --space global"), ours("counts,memory")]
ROUNDS, REPEATS = 3, 21
LAUNCHES_PER_RUN = 1000
NSIGHT = Mode("Nsight Compute", launcher=["ncu", "--section", "SourceCounters", "--log-file", "/dev/null"])


def ratios(times: Sequence[dict[str, float]]) -> list[dict[str, float]]:
    untraced, *traced = times
    return [{name: mode[name] / untraced[name] for name in untraced} for mode in traced]


def print_kernels(bench: Bench) -> None:
    times = median_times(lambda mode: bench.run(mode, "suite", "-r", str(REPEATS), *KERNELS), MODES, ROUNDS)
    peers = bench.nvbit_tools("instr_count_bb", "instr_count") + [NSIGHT] * bool(
        bench.wants_nsight and shutil.which("ncu")
    )
    # They are far too slow for so many launches.
    _, *peer_times = median_times(lambda mode: bench.run(mode, "suite", "-r", "1", *KERNELS), peers, 1)
    columns = dict(zip((mode.title for mode in MODES + peers), ratios(times + peer_times), strict=True))
    print_heading("Workload", "Untraced, ms", *columns)
    for name, base in times[0].items():
        print_row(f"`{name}`", f"{base:.3f}", *(figure(column[name]) for column in columns.values()))
    print_row("Geometric mean", "", *(figure(statistics.geometric_mean(each.values())) for each in columns.values()))


def print_launches(bench: Bench) -> None:
    modes, peers = MODES[:2] + MODES[3:], bench.nvbit_tools("instr_count_bb")
    untraced, *traced = median_times(lambda mode: bench.run(mode, "suite", "-s10", "-r101", "launches"), modes, ROUNDS)
    _, *peer_times = median_times(lambda mode: bench.run(mode, "suite", "-s10", "-r3", "launches"), peers, 1)
    base_us, *each_us = (mode["launches"] * 1000 / LAUNCHES_PER_RUN for mode in [untraced, *traced, *peer_times])
    print_heading("A launch of one warp", "Untraced", *(mode.title for mode in modes + peers))
    print_row("µs", figure(base_us), *(f"+{figure(each - base_us)}" for each in each_us))
