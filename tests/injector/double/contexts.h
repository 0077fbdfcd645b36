/* Contexts, on two devices. A handle is used again as soon as it is free. */
#pragma once

#include "calls.h"

struct CUctx_st {
    bool is_live;
    CUdevice device;
    int retains;
    size_t stack_limit;
    _Atomic CUresult fault; /* Sticky. Once it is set, nothing more runs. */
    CUstream streams;       /* A list, with these two in it. */
    CUstream legacy_stream;
    CUstream per_thread_stream; /* All threads share it. */
    struct allocation *allocations;
};

static inline CUcontext context_current(void)
{
    return caller.stack[caller.depth];
}

/* Returns why nothing can be done in the context, if that is so. */
CUresult context_check(CUcontext context);

/* memory.c. What is allocated goes with its context. */
void *memory_allocate(CUcontext context, size_t bytes);
void memory_free_all(CUcontext context);
