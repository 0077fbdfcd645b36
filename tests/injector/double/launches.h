/* A launch, whether a call or a graph's node asks for it. */
#pragma once

#include "kernel.h"

struct request {
    CUfunction function;
    struct shape shape;
    uint32_t shared_bytes;
    CUstream stream;
    void **parameters;
    void **extra;
    bool is_cooperative;
};

/* Checks the request as the driver would, and loads its code. */
CUresult launch_prepare(const struct request *request, CUcontext context, struct kernel_run *out);
CUresult launch_enqueue(CUstream stream, const struct kernel_run *run);
