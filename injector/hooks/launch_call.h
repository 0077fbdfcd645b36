/* The driver's six calls that launch a kernel, seen as one. */
#pragma once

#include "common/bytes.h"
#include "injector/nvidia.h"
#include "injector/shape.h"
#include "sass/cubin_edit.h"

struct launch_target {
    CUfunction function;
    void **parameters;
    void **extra;
};

struct launch_call {
    struct shape shape;
    CUstream stream; /* Never NULL: the default stream is named as the call means it. */
    bool is_cooperative;
    struct launch_target original;

    enum {
        CALL_PLAIN,
        CALL_EXTENDED,
        CALL_COOPERATIVE
    } kind;
    void *arguments; /* CUPTI's, which the driver reads back. */
};

/* Returns false for a call that the driver is sure to refuse. */
bool launch_call_read(CUpti_CallbackId id, const void *arguments, struct launch_call *out);

/*
 * Lays out the original's parameters, and then `argument`, in `storage`. Both must last until the call returns.
 * Returns false without memory, and for parameters that the driver would refuse.
 */
bool launch_call_extend(const struct launch_call *call, const struct cubin_function *kernel, uint32_t argument_offset,
                        struct bytes argument, struct buffer *storage, struct launch_target *out);

/* Changes what the call will launch. */
void launch_call_aim(const struct launch_call *call, struct launch_target target);

/* Makes the call again, as the program made it. */
CUresult launch_call_repeat(const struct launch_call *call);

CUstream stream_as_meant(CUstream stream, bool default_is_per_thread);
