/* Which of NVBit's example tools to act as, and the values of its environment variables. */
#pragma once

#include <stdio.h>

#include "common/selection.h"

#define NVBIT_TOOL_NAMES "instr_count, instr_count_bb, instr_count_cuda_graph, opcode_hist, mem_trace, record_reg_vals"

enum nvbit_variable {
    NVBIT_NO_VARIABLE,
    NVBIT_INSTR_BEGIN,
    NVBIT_INSTR_END,
    NVBIT_KERNEL_BEGIN,
    NVBIT_KERNEL_END,
    NVBIT_START_GRID_NUM,
    NVBIT_END_GRID_NUM,
    NVBIT_COUNT_WARP_LEVEL,
    NVBIT_EXCLUDE_PRED_OFF,
    NVBIT_ACTIVE_FROM_START,
    NVBIT_MANGLED_NAMES,
    NVBIT_TOOL_VERBOSE,
    NVBIT_VARIABLE_COUNT,
};

struct nvbit_settings {
    const struct nvbit_tool *tool;
    uint32_t values[NVBIT_VARIABLE_COUNT]; /* A variable that the tool does not read keeps its default. */
};

/*
 * `name` is a tool, or NULL for that of the session, else instr_count. `stored` is a `sessions.selection`, or NULL.
 * Each variable comes from the environment, else from `stored` if that is of the same tool.
 */
int nvbit_settings_read(struct nvbit_settings *settings, const char *name, const char *stored, struct failure *why);

/* The words that end `sessions.selection`: "--nvbit TOOL,VARIABLE=1". The caller frees them. */
char *nvbit_settings_text(const struct nvbit_settings *settings);

/* The lines with which the tool starts. */
void nvbit_settings_print(const struct nvbit_settings *settings, FILE *out);

/* The instructions that the tool measures, by pc. */
struct interval nvbit_settings_pcs(const struct nvbit_settings *settings);

/* The launches that it measures; or the kernels, for a tool that numbers those. */
struct interval nvbit_settings_numbers(const struct nvbit_settings *settings);

bool nvbit_settings_want_nothing(const struct nvbit_settings *settings);
bool nvbit_settings_need_sass(const struct nvbit_settings *settings);
