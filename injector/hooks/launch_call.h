/* The driver's calls that launch a kernel, seen as one. */
#pragma once

#include "injector/plan.h"

struct launch_call {
    struct shape shape;
    CUstream stream; /* Never NULL: the default stream is named as the call means it. */
    bool is_cooperative;
    struct launch_target original;

    uint32_t shared_bytes;

    /* Where the driver will read the target from, in CUPTI's copy of the arguments. The last two may be NULL. */
    CUfunction *function_field;
    void ***parameters_field;
    void ***extra_field;
    const CUlaunchConfig *config;   /* cuLaunchKernelEx's. */
    CUDA_LAUNCH_PARAMS only_device; /* Our copy of cuLaunchCooperativeKernelMultiDevice's list. */
};

/* Returns false for a call that the driver is sure to refuse, and for one that launches on several GPUs at once. */
bool launch_call_read(CUpti_CallbackId id, const void *arguments, struct launch_call *out);

/* Changes what the call will launch. */
void launch_call_aim(const struct launch_call *call, struct launch_target target);

/* Makes the call again, as the program made it. */
CUresult launch_call_repeat(const struct launch_call *call);

CUstream stream_as_meant(CUstream stream, bool default_is_per_thread);
