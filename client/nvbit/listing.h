/* The lines about a kernel's code that TOOL_VERBOSE adds. */
#pragma once

#include "client/nvbit/tool.h"

/* A line for each instruction that the tool measures and that `is_listed`, which may be NULL, accepts. */
void nvbit_list_instructions(const struct nvbit_job *job, const struct nvbit_kernel *kernel,
                             bool (*is_listed)(const struct sass_line *line));

/* As the tools that count by instruction, and the one that counts by block. */
int nvbit_list_kernel(struct nvbit_job *job, const struct nvbit_launch *launch);
int nvbit_list_blocks(struct nvbit_job *job, const struct nvbit_launch *launch);
