/* What stands in for a kernel's run. No SASS is executed: a twin does on the CPU what its probes would. */
#pragma once

#include "injector/probes/ring_layout.h"
#include "injector/shape.h"
#include "observer.h"

struct kernel_run {
    CUfunction function;
    struct shape shape;
    uint32_t shared_bytes;
    uint32_t graph_id;
    uint64_t node_id;
    int attributes[CU_FUNC_ATTRIBUTE_MAX];
    struct job job;
    bool is_twin;
    struct twin_argument argument; /* Zero past the end of the twin's parameter. */
    uint64_t ticket;
};

/* Opens the launch's activity record. */
void kernel_announce(struct kernel_run *run, uint32_t stream_id);

/*
 * In a twin, each warp runs the first counting block once, and every other one `trips` times. If it has rings, each
 * warp also writes `trips` of the records in samples.h, salted with that number.
 */
void kernel_execute(const struct kernel_run *run);
