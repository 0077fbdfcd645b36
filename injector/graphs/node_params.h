/* Our own copy of what the program has put in a kernel node. */
#pragma once

#include "injector/plan.h"

/* Starts zeroed. */
struct node_params {
    struct context *context;
    CUfunction function; /* May be a CUkernel. */
    struct shape shape;
    uint32_t shared_bytes;
    struct buffer values; /* Laid out as the kernel has them. */
    struct buffer pointers;
};

/* Returns false, and leaves `copy` unusable, without memory or if the driver will not describe the function. */
bool node_params_copy(struct node_params *copy, const CUDA_KERNEL_NODE_PARAMS *params);
bool node_params_read(struct node_params *copy, CUgraphNode node);
void node_params_release(struct node_params *copy);

struct launch_target node_params_target(const struct node_params *copy);

/* Makes a node of the executable graph run `target`, in the copy's shape. */
CUresult node_params_apply(const struct node_params *copy, struct launch_target target, CUgraphExec exec,
                           CUgraphNode node);

uint64_t node_params_hash(const struct node_params *copy);
