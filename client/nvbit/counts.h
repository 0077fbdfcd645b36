/* What the four tools that count have in common. */
#pragma once

#include "client/nvbit/tool.h"

/* "warp", "enabled_thread" and so on: how the columns with the counts that the variables ask for begin. */
const char *nvbit_count_unit(const struct nvbit_settings *settings);

/* A launch outside the selection counts as 0, as it does for the tools. One that should have been counted does not. */
static inline bool nvbit_count_is_known(const struct nvbit_launch *launch)
{
    return !launch->is_selected || launch->has_total;
}

/* Adds up the launch's counts. `by_instruction` is NULL, or a zeroed place for each of its kernel's SASS lines. */
int nvbit_count_launch(struct nvbit_job *job, const struct nvbit_launch *launch, uint64_t *sum,
                       uint64_t *by_instruction);

/* Prints the line for a launch, and adds to the process's total. */
void nvbit_count_print(struct nvbit_job *job, uint64_t number, const char *name, uint64_t blocks, uint64_t count);

static inline uint64_t nvbit_launch_blocks(const struct nvbit_launch *launch)
{
    return (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
}
