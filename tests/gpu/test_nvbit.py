"""`run --nvbit` against NVBit's own tools, which must be already built in the folder that GPUTRACE_NVBIT names."""

import math
import os
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from gpu_harness import Trace, run

TOOLS = Path(os.environ.get("GPUTRACE_NVBIT", "")).resolve()
pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not os.environ.get("GPUTRACE_NVBIT"), reason="needs NVBit's tools in GPUTRACE_NVBIT"),
]

KERNELS = ["saxpy", "collatz", "transpose_tiled"]
LAUNCHES = 2 * len(KERNELS)
SUITE = ["suite", "-r", "1", "-s", "10", *KERNELS]
TINY_SUITE = ["suite", "-r", "1", "-s", "14", *KERNELS]
COUNT = re.compile(r"(?<=kernel instructions )\d+")
# By COUNT_WARP_LEVEL and EXCLUDE_PRED_OFF.
METRICS = {
    (1, 0): "smsp__inst_executed.sum",
    (0, 0): "smsp__thread_inst_executed.sum",
    (0, 1): "smsp__thread_inst_executed_pred_on.sum",
}
WINDOW_BYTES = 1 << 24


def save(name, process):
    if "OUT" in os.environ:
        lines = process.stdout.splitlines(keepends=True)[:300]
        Path(os.environ["OUT"], name).write_text("".join(lines) + process.stderr[-2000:])


def tool_lines(process):
    """What follows the banner, without the program's own lines, which can land within a tool's."""
    assert process.returncode == 0, process.stderr[-1000:] + process.stdout[-1000:]
    return re.sub(r"SUITE .*\n", "", process.stdout.split("-" * 100 + "\n")[-1]).splitlines()


def run_both(lab, tool, command=SUITE, **variables):
    """Returns our lines, NVBit's, and our trace. The folder may also hold the nvdisasm and cuobjdump that it needs."""
    name = "-".join(["nvbit", tool, *(f"{variable}_{value}" for variable, value in variables.items())])
    variables["PATH"] = f"{os.environ['PATH']}:{TOOLS}"
    command = [lab.programs / command[0], *command[1:]]
    theirs = run(command, CUDA_INJECTION64_PATH=TOOLS / f"{tool}.so", **variables)
    save(f"{name}.theirs.txt", theirs)
    gputrace, database = lab.bundle / "bin" / "gputrace", lab.folder / f"{name}.db"
    ours = run([gputrace, "run", "--db", database, "--nvbit", tool, *command], **variables)
    save(f"{name}.ours.txt", ours)
    assert "incomplete" not in ours.stderr, ours.stderr
    return tool_lines(ours), tool_lines(theirs), Trace(ours, gputrace, database)


def without_counts(lines):
    return [re.sub(r"(instructions:? |= )\d+", r"\1N", line) for line in lines]


def counts_in(lines):
    return [int(count) for count in COUNT.findall("\n".join(lines))]


@pytest.mark.parametrize(
    ("tool", "by_warp", "excludes"),
    [*[("instr_count", *way) for way in METRICS], ("instr_count_bb", 1, 0), ("instr_count_cuda_graph", 1, 0)],
)
def test_counts_are_nvbits_or_else_nsight_computes(lab, tool, by_warp, excludes):
    ours, theirs, _ = run_both(lab, tool, COUNT_WARP_LEVEL=by_warp, EXCLUDE_PRED_OFF=excludes)
    print("ours ", counts_in(ours), "\nnvbit", counts_in(theirs))
    assert len(counts_in(ours)) == LAUNCHES
    assert without_counts(ours) == without_counts(theirs)
    if ours != theirs:
        header, *rows = lab.profile(["--metrics", METRICS[by_warp, excludes]], *SUITE)
        judged = [int(row[header.index("Metric Value")].replace(",", "")) for row in rows]
        print("ncu  ", judged)
        assert counts_in(ours) == judged


def test_warps_with_a_true_guard_are_nvbits_but_for_the_reconvergence_that_it_changes(lab):
    """Nsight Compute has no such count, but it shows that NVBit's count of all warps is off by as much."""
    ours, theirs, _ = run_both(lab, "instr_count", COUNT_WARP_LEVEL=1, EXCLUDE_PRED_OFF=1)
    all_ours, all_theirs, _ = run_both(lab, "instr_count", COUNT_WARP_LEVEL=1, EXCLUDE_PRED_OFF=0)
    print("ours ", counts_in(ours), counts_in(all_ours), "\nnvbit", counts_in(theirs), counts_in(all_theirs))
    assert without_counts(ours) == without_counts(theirs)
    for our, their, all_our, all_their in zip(*map(counts_in, (ours, theirs, all_ours, all_theirs)), strict=True):
        assert abs(our - their) <= abs(all_our - all_their)


def test_ranges_of_instructions_and_launches_are_nvbits(lab):
    ours, theirs, _ = run_both(lab, "instr_count", INSTR_BEGIN=2, INSTR_END=7, START_GRID_NUM=1, END_GRID_NUM=5)
    assert [bool(count) for count in counts_in(ours)] == [False, True, True, True, True, False]
    assert ours == theirs


def histograms_in(lines):
    histograms = []
    for line in lines:
        if line.startswith("kernel"):
            histograms.append({})
        elif bar := re.fullmatch(r"  (\S+) = (\d+)", line):
            histograms[-1][bar[1]] = int(bar[2])
    return histograms


def profiled_histogram(lab, launch):
    page = lab.profile(["--section", "SourceCounters", "--page", "source", "-s", str(launch), "-c", "1"], *SUITE)
    header = next(row for row in page if row[0] == "Address")
    histogram = Counter()
    for row in (dict(zip(header, row, strict=False)) for row in page if row[0].startswith("0x")):
        histogram[re.match(r"\s*(@\S+\s+)?([\w.]+)", row["Source"])[2]] += int(row["Instructions Executed"])
    return dict(+histogram)


def test_opcode_histograms_are_nvbits_or_else_nsight_computes(lab):
    ours, theirs, _ = run_both(lab, "opcode_hist")
    assert len(histograms_in(ours)) == LAUNCHES
    assert without_counts(ours) == without_counts(theirs)
    for launch, (our, their) in enumerate(zip(histograms_in(ours), histograms_in(theirs), strict=True)):
        if our != their:
            print("launch", launch, "ours", our.items() - their.items(), "nvbit", their.items() - our.items())
            assert our == profiled_histogram(lab, launch)


def launch_lines(lines, start):
    """Without the handles, for which we print ids, or the resources, which NVBit 1.7.6 was seen to print as 0."""
    return [
        re.sub(r"0x\w{16}|(?<=stream id )\d+|nregs \d+ - shmem \d+", "_", line)
        for line in re.findall(f"{start}.*", "\n".join(lines))
    ]


def accesses_in(lines):
    """By launch and block, its warps' accesses. NVBit numbers a warp by its place in the SM, so none is kept."""
    warps, lowest = defaultdict(list), {}
    for line in lines:
        if match := re.fullmatch(
            r"MEMTRACE: CTX \w+ - grid_launch_id (\d+) - CTA (\S+) - warp (\d+) - (\S+) - (.*) ", line
        ):
            launch, block, warp, opcode, addresses = match.groups()
            accesses, addresses = warps[launch, block, warp], [int(word, 16) for word in addresses.split(" ")]
            # Only saxpy reaches two arrays with one opcode.
            array = (launch, opcode, len(accesses) if KERNELS[int(launch) // 2] == "saxpy" else 0)
            lowest[array] = min([lowest.get(array, 1 << 64), *(a for a in addresses if a >= WINDOW_BYTES)])
            accesses.append((array, addresses))
    blocks = defaultdict(list)
    for (launch, block, _), accesses in warps.items():
        blocks[launch, block].append(
            [(array[1], [a if a < WINDOW_BYTES else a - lowest[array] for a in lanes]) for array, lanes in accesses]
        )
    return {block: sorted(warps) for block, warps in blocks.items()}


def test_addresses_are_nvbits(lab):
    ours, theirs, _ = run_both(lab, "mem_trace")
    assert launch_lines(ours, r"MEMTRACE: CTX \w+ - LAUNCH") == launch_lines(theirs, r"MEMTRACE: CTX \w+ - LAUNCH")
    our_blocks, their_blocks = accesses_in(ours), accesses_in(theirs)
    print("lines: ours", len(ours), "nvbit", len(theirs))
    assert len(our_blocks) == 2 * (256 + 16 + 64)
    assert sorted(our_blocks) == sorted(their_blocks)
    for block, warps in our_blocks.items():
        for our_warp, their_warp in zip(warps, their_blocks[block], strict=True):
            assert our_warp == their_warp, block


def executions_in(lines):
    """
    By launch and block, warp, and instruction, the register lines of each execution. Branch targets are dropped, and
    so is BSYNC, since how lanes reach it depends on timing. NVBit may print a launch's line amid the last one's
    records, so launches are told apart by counting the warps that start.
    """
    text, blocks = "\n".join(lines), defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    shapes = re.findall(r"grid size (\d+),(\d+),(\d+) - block size (\d+),(\d+),(\d+)", text)
    starts = (launch for launch, shape in enumerate(shapes) for _ in range(math.prod(map(int, shape)) // 32))
    for line in re.sub(r"Kernel .*\n", "", text).splitlines():
        if match := re.fullmatch(r"CTA (\S+) - warp (\d+) - (.*):", line):
            if match[3].startswith("LDC R1, c[0x0][0x28]"):
                launch = next(starts)
            sass, registers = re.sub(r"\s+|\.reuse", "", re.sub(r"(BRA|BSSY).*", r"\1", match[3])), []
            if "BSYNC" not in sass:
                blocks[launch, match[1]][match[2]][sass].append(registers)
        elif line.startswith("* "):
            registers.append([int(word, 16) for word in line.split()[2::2]])
    return blocks


def compare_warps(ours, theirs, is_comparable):
    """Returns how many values agree, and the first difference or None."""
    agreeing = 0
    for sass in [*ours, *(theirs.keys() - ours.keys())]:
        shapes = [[len(registers) for registers in warp.get(sass, [])] for warp in (ours, theirs)]
        if shapes[0] != shapes[1]:
            return agreeing, f"{sass}: registers in each execution: {shapes[0][:9]} against {shapes[1][:9]}"
        for our_registers, their_registers in zip(ours[sass], theirs[sass], strict=True):
            for place, (our_lanes, their_lanes) in enumerate(zip(our_registers, their_registers, strict=True)):
                for lane, (our, their) in enumerate(zip(our_lanes, their_lanes, strict=True)):
                    if our != their and is_comparable(our):
                        return agreeing, f"{sass}: Reg{place}_T{lane} is {our:#x} against {their:#x}"
                    agreeing += our == their != 0
    return agreeing, None


def test_register_values_are_nvbits_except_pointers_and_those_never_written(lab):
    ours, theirs, trace = run_both(lab, "record_reg_vals", TINY_SUITE)
    allocations = trace.rows("SELECT address, size FROM allocations")

    def is_comparable(value):
        return value and not any(value == start >> 32 or (value - start) % 2**32 <= size for start, size in allocations)

    assert launch_lines(ours, "Kernel ") == launch_lines(theirs, "Kernel ")
    our_blocks, their_blocks, agreeing = executions_in(ours), executions_in(theirs), 0
    assert sorted(our_blocks) == sorted(their_blocks)
    for block, warps in our_blocks.items():
        assert len(warps) == len(their_blocks[block]), block
        for number, warp in warps.items():
            results = [compare_warps(warp, their, is_comparable) for their in their_blocks[block].values()]
            count, difference = max(results, key=lambda result: (result[1] is None, result[0]))
            assert difference is None, (block, number)
            agreeing += count
    print("values that agree:", agreeing)
    assert agreeing > 100_000
