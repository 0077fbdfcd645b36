/* What stands in for a kernel's run. No SASS is executed. */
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

void kernel_execute(const struct kernel_run *run);
