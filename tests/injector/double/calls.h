/* What every call of the driver goes through: callbacks, the driver's lock, and injected failures. */
#pragma once

#include "observer.h"

enum {
    CONTEXT_STACK_DEPTH = 8,
};

/* The driver's state for one thread. */
extern _Thread_local struct caller {
    CUcontext stack[CONTEXT_STACK_DEPTH];
    int depth; /* Of the current context. */
    CUstreamCaptureMode capture_mode;
    bool is_of_program;
    int callback_depth;
    uint32_t correlation_id;
} caller;

struct call {
    const char *name;
    CUpti_CallbackId id;
    void *arguments;
    size_t argument_bytes;
    CUresult (*run)(void *arguments);
};

CUresult call_run(struct call call);

/* The driver's lock stays held over the callback. */
void call_notify_resource(CUpti_CallbackId id, CUcontext context, void *descriptor);

/* Defines a function of the driver. The body that follows finds its arguments in `in`, as the callback left them. */
#define API(name, parameters, ...)                                                                             \
    static CUresult run_##name(name##_params *in);                                                             \
    static CUresult thunk_##name(void *in)                                                                     \
    {                                                                                                          \
        return run_##name(in);                                                                                 \
    }                                                                                                          \
    CUresult name parameters                                                                                   \
    {                                                                                                          \
        name##_params in = { __VA_ARGS__ };                                                                    \
        return call_run((struct call){ #name, CUPTI_DRIVER_TRACE_CBID_##name, &in, sizeof in, thunk_##name }); \
    }                                                                                                          \
    static CUresult run_##name(name##_params *in)
