/* What runs before and after the program's driver calls, on the program's own threads. */
#pragma once

#include "injector/contexts.h"

/* Subscribes to CUPTI's callbacks. */
int hooks_install(struct failure *why);
void hooks_remove(void);

typedef void hook(CUpti_CallbackId id, const CUpti_CallbackData *call);

/* Has CUPTI name the module of this thread's next launch. With NULL, stops that. */
void hooks_identify_module(CUmodule handle);

/* In forked children, which cannot use CUDA, and have none of our threads. */
void hooks_disable(void);

/* Either may be NULL. */
struct hook_pair {
    hook *before;
    hook *after;
};

struct hook_pair hooks_for(CUpti_CallbackId id);

/* code.c */
hook hook_before_module_load, hook_after_module_load, hook_after_function_use;
hook hook_after_unload;
hook hook_after_attribute_change, hook_after_cache_config;

/* launch.c */
hook hook_before_launch, hook_after_launch, hook_before_wait;

/* limits.c */
hook hook_before_limit_change, hook_after_limit_change, hook_after_limit_read;

/* streams.c */
hook hook_before_stream_wait, hook_after_stream_wait;
hook hook_before_capture_change, hook_after_capture_change;

/* Returns the stream's context, or NULL if the driver rejects the stream. */
struct context *stream_context(CUstream stream);
bool stream_is_capturing(CUstream stream);

/* Not the same as !stream_is_capturing, since the driver may refuse to say. */
bool stream_is_live(CUstream stream);

/* Whether any stream is known to be in a capture, even one that began before we subscribed. */
bool streams_are_capturing(void);
void streams_forget(void);

/* teardown.c */
hook hook_after_retain, hook_before_release, hook_before_reset, hook_before_destroy, hook_after_teardown;

/* For a late subscription, before which the program is taken to have retained each primary context once. */
void teardown_assume_retained(void);

/* Whether a launch failed because its own kernel ran and faulted, as it can under CUDA_LAUNCH_BLOCKING. */
bool call_ran_into_fault(const CUpti_CallbackData *call, struct context *context);

static inline bool call_succeeded(const CUpti_CallbackData *call)
{
    return *(const CUresult *)call->functionReturnValue == CUDA_SUCCESS;
}

/* For either form of cuGraphAddNode. */
static inline const CUgraphNodeParams *call_added_node(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    return id == CUPTI_DRIVER_TRACE_CBID_cuGraphAddNode
               ? ((const cuGraphAddNode_params *)call->functionParams)->nodeParams
               : ((const cuGraphAddNode_v2_params *)call->functionParams)->nodeParams;
}
