"""The four NVBit tools that count, and how their variables become a selection."""

import pytest
from client.nvbit_session import (
    COUNTS,
    DEMANGLED,
    RULE,
    SASS,
    THREAD_TOTAL,
    WARP_TOTAL,
    count_line,
    export,
    kernel,
    run_tool,
)

from daemon import messages

TWO_LAUNCHES = [kernel(), messages.launches(range(2), counts=COUNTS, grid_x=2, grid_z=3)]
OTHER = {"id": 1, "name": "other", "mangled_name": "other"}
LEFT_OUT = {"instrumented": False, "skip_reason": "not_selected"}


def total_line(total):
    return f"Total app instructions: {total}\n"


def test_instr_count_prints_a_line_after_a_blank_one_and_instr_count_bb_does_not(user):
    first, second = (count_line(i, WARP_TOTAL, (i + 1) * WARP_TOTAL, blocks=6) for i in range(2))
    assert run_tool(user, "instr_count", *TWO_LAUNCHES) == f"\n{first}\n{second}{total_line(60)}"
    assert export(user, "--tool", "instr_count_bb") == first + second + total_line(60)


def test_a_later_export_remembers_the_tool_and_its_variables_unless_they_are_set_again(user):
    lines = run_tool(user, "instr_count_bb", *TWO_LAUNCHES, COUNT_WARP_LEVEL="0", MANGLED_NAMES=" 0\r")
    assert lines.startswith(count_line(0, THREAD_TOTAL, THREAD_TOTAL, DEMANGLED, 6))
    assert export(user) == lines
    assert export(user, COUNT_WARP_LEVEL="1").startswith(count_line(0, WARP_TOTAL, WARP_TOTAL, DEMANGLED, 6))


def test_the_variables_narrow_a_session_that_was_traced_whole(user):
    user.trace(*TWO_LAUNCHES)
    lines = export(user, INSTR_BEGIN="2", INSTR_END="5", START_GRID_NUM="1", END_GRID_NUM="-1")
    assert lines == f"\n{count_line(0, 0, 0, blocks=6)}\n{count_line(1, 4 + 2 * 3, 10, blocks=6)}{total_line(10)}"


def test_false_guards_are_left_out_by_warp_and_by_thread(user):
    guarded = kernel({"guarded_pcs": [32, 64]})
    launch = messages.launch(0, counts=COUNTS, **messages.guards((1, 70), (2, 50)))
    assert run_tool(user, "instr_count", guarded, launch, EXCLUDE_PRED_OFF="1").endswith(total_line(WARP_TOTAL - 3))
    assert export(user, COUNT_WARP_LEVEL="0").endswith(total_line(THREAD_TOTAL - 120))
    assert export(user, COUNT_WARP_LEVEL="0", INSTR_END="3").endswith(total_line(3 * 128 - 70))


def test_opcode_hist_sums_opcodes_with_their_modifiers_in_alphabetical_order(user):
    steps = [kernel(), messages.launch(0, **LEFT_OUT), messages.launch(1, counts=COUNTS)]
    bars = {"EXIT": 4 + 3, "LDC.64": 4, "LDG.E": 2 * 3, "LDGSTS.E.BYPASS.128": 3, "LDS": 3, "S2R": 4, "SHF.R.U32.HI": 3}
    assert run_tool(user, "opcode_hist", *steps, KERNEL_BEGIN="1") == "".join(
        [
            count_line(0, 0, 0, DEMANGLED),
            count_line(1, WARP_TOTAL, WARP_TOTAL, DEMANGLED),
            *(f"  {opcode} = {count}\n" for opcode, count in bars.items()),
        ]
    )


def test_the_graph_tool_numbers_kernels_and_sums_each_replay(user):
    def node(seq, replay, place):
        return messages.launch(seq, counts=COUNTS, kernel_id=1, graph_id=7, graph_launch=replay, graph_node=place)

    steps = [kernel(), kernel(**OTHER), messages.launch(0, counts=COUNTS), node(1, 0, 0), node(2, 0, 1), node(3, 1, 0)]
    lines = [
        count_line(0, 30, 30),
        *[count_line(0, 0, 30, blocks=0), count_line(1, 60, 90, "other", 0)],
        *[count_line(0, 0, 90, blocks=0), count_line(1, 30, 120, "other", 0)],
    ]
    assert run_tool(user, "instr_count_cuda_graph", *steps) == "".join(f"\n{line}" for line in lines) + total_line(120)
    assert export(user, START_GRID_NUM="1").endswith(total_line(90))


def test_each_process_is_printed_by_itself(user):
    first, second = (" ".join(user.fake(kernel(), messages.launch(0, counts=COUNTS))) for _ in range(2))
    output = user("run", "--nvbit", "instr_count_cuda_graph", "sh", "-c", f"{first}; {second}").stdout
    assert output.count(f"{RULE}\n{count_line(0, 30, 30)}{total_line(30)}") == 2


def test_verbose_lists_a_kernel_before_its_first_launch(user):
    listing = [f"Instr {i} @ 0x{16 * i:x} ({16 * i}) - {text}\n" for i, text in enumerate(SASS)]
    lines = run_tool(user, "instr_count", *TWO_LAUNCHES, TOOL_VERBOSE="1", INSTR_BEGIN="7")
    assert lines.startswith(f"inspecting {DEMANGLED} - num instrs 9\n{listing[7]}{listing[8]}\nkernel 0")
    assert lines.count("inspecting") == 1
    by_block = export(user, "--tool", "instr_count_bb", TOOL_VERBOSE="1")
    assert f" {listing[2]}Basic block id 1 - num instructions 6\n {listing[3]}" in by_block
    assert (
        f"number basic blocks 2\nInject count_instr before - {listing[0]}Inject count_instr before - {listing[3]}"
        in by_block
    )


@pytest.mark.parametrize(
    ("words", "variables", "collect", "selection"),
    [
        (["instr_count"], {"KERNEL_BEGIN": "3", "INSTR_END": ""}, "counts", ""),
        (
            ["instr_count"],
            {"START_GRID_NUM": "2", "INSTR_BEGIN": "1", "INSTR_END": "4"},
            "counts",
            "--seq 2: --pc 0x10:0x40",
        ),
        (["instr_count_bb"], {"INSTR_BEGIN": "1", "EXCLUDE_PRED_OFF": "1"}, "counts", "--guards"),
        (["instr_count_bb"], {"ACTIVE_FROM_START": "0", "END_GRID_NUM": "5"}, "counts", "--profiler-api"),
        (["instr_count_cuda_graph"], {"END_GRID_NUM": "5"}, "counts", ""),
        (["opcode_hist", "--seq", "3:9"], {"KERNEL_END": "5"}, "counts", "--seq 3:5"),
        (["opcode_hist"], {"KERNEL_END": "0"}, "", ""),
        (["tools/mem_trace/Mem-Trace.so"], {}, "accesses", "--space global,shared,local"),
        (["record_reg_vals", "--collect", "counts", "--kernel", "k"], {}, "counts,values", "--kernel k"),
    ],
)
def test_the_variables_that_a_tool_reads_become_the_selection(user, words, variables, collect, selection):
    result = user("run", "--nvbit", *words, "sh", "-c", 'echo "$GPUTRACE_COLLECT"', env=variables)
    assert result.stdout == f"timeline,{collect}".rstrip(",") + "\n", result.stderr
    [(stored,)] = user.stored("SELECT selection FROM sessions")
    assert stored.split("--nvbit ")[0].strip() == selection
