/* Calls that load code, or set what a twin must share with its original. */
#include "injector/catalogue/functions.h"
#include "injector/collector.h"
#include "injector/hooks/hooks.h"
#include "injector/recording.h"

void hook_before_module_load(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id, (void)call;
    modules_watch();
}

/* Each of these calls has a CUmodule * as its first argument. */
void hook_after_module_load(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    if (call_succeeded(call))
        modules_pair(**(CUmodule *const *)call->functionParams);
}

static CUfunction function_of(CUpti_CallbackId id, const void *arguments)
{
    switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuFuncSetAttribute:
    case CUPTI_DRIVER_TRACE_CBID_cuFuncLoad:
        return *(const CUfunction *)arguments;
    case CUPTI_DRIVER_TRACE_CBID_cuFuncGetAttribute:
    case CUPTI_DRIVER_TRACE_CBID_cuKernelGetAttribute:
        return ((const cuFuncGetAttribute_params *)arguments)->hfunc;
    case CUPTI_DRIVER_TRACE_CBID_cuKernelSetAttribute:
        return (CUfunction)((const cuKernelSetAttribute_params *)arguments)->kernel;
    default:
        /* cuKernelGetFunction and the occupancy calls have it after their result. */
        return ((const cuOccupancyMaxActiveBlocksPerMultiprocessor_params *)arguments)->func;
    }
}

/* Any of these calls may be the one that brings a library into the context. */
void hook_after_function_use(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (call_succeeded(call) && modules_were_loaded(call->context))
        functions_pair_module(function_of(id, call->functionParams));
}

void hook_after_attribute_change(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    hook_after_function_use(id, call);
    twins_note_attribute_change(id == CUPTI_DRIVER_TRACE_CBID_cuFuncSetAttribute
                                    ? ((const cuFuncSetAttribute_params *)call->functionParams)->attrib
                                    : ((const cuKernelSetAttribute_params *)call->functionParams)->attrib);
}

/* The one setting that cannot be read back from the original. */
void hook_after_cache_config(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    /* cuKernelSetCacheConfig starts with the same arguments. */
    const cuFuncSetCacheConfig_params *arguments = call->functionParams;
    struct context *context = call_succeeded(call) ? stream_context(CU_STREAM_LEGACY) : NULL;
    struct function *function = context ? functions_get(context, arguments->hfunc) : NULL;
    if (function)
        function->twins.cache_config = arguments->config;
    twins_note_attribute_change(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
}

/* The driver has just waited for the context, so it is most likely quiet. If not, the next twin's load does this. */
void hook_after_unload(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    if (!thread_records || !call_succeeded(call))
        return;
    for (struct context *context = contexts_first(); context; context = context->next) {
        if (context->is_destroyed || collector_is_closing() || !functions_have_stale_twins(context))
            continue;
        AUTO(context_leave) struct context_visit visit = context_enter(context);
        if (!visit.is_inside || quiet_begin(&context->quiet, context->handle, NULL))
            continue;
        functions_unload_stale_twins(context);
        quiet_end(&context->quiet);
    }
}
