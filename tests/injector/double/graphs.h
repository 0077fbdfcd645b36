/* Graphs that are a chain of kernel nodes, as a capture of one stream makes. */
#pragma once

#include "kernel.h"

/* It goes with the current context. */
CUgraph graph_create(void);
void graph_add_kernel(CUgraph graph, const struct kernel_run *run);
