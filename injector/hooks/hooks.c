/* Routes CUPTI's callbacks, and keeps the program from noticing them. */
#include "injector/hooks/hooks.h"

#include <errno.h>

#include "common/macros.h"
#include "injector/catalogue/modules.h"
#include "injector/diagnostics.h"
#include "injector/graphs/graphs.h"
#include "injector/hooks/legacy.h"
#include "injector/threads.h"
#include "injector/twins/stack.h"
#include "injector/twins/twins.h"

static void before_module_load(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id, (void)call;
    modules_watch();
}

/* Each of these calls has a CUmodule * as its first argument. */
static void after_module_load(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    if (call_succeeded(call))
        modules_pair(**(CUmodule *const *)call->functionParams);
}

static void after_attribute_change(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id, (void)call;
    twins_note_attribute_change();
}

static void after_limit_read(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    const cuCtxGetLimit_params *arguments = call->functionParams;
    const struct context *context = contexts_find(call->context);
    if (call_succeeded(call) && context && arguments->limit == CU_LIMIT_STACK_SIZE)
        *arguments->pvalue = stack_limit_as_seen(context, *arguments->pvalue);
}

#define HOOK(function, before, after) [CUPTI_DRIVER_TRACE_CBID_##function] = { before, after }
#define HOOK_BOTH(function, before, after) \
    [CUPTI_DRIVER_TRACE_CBID_##function] = { before, after }, HOOK(function##_ptsz, before, after)

static const struct {
    hook *before;
    hook *after;
} HOOKS[] = {
    HOOK_BOTH(cuLaunchKernel, hook_before_launch, hook_after_launch),
    HOOK_BOTH(cuLaunchKernelEx, hook_before_launch, hook_after_launch),
    HOOK_BOTH(cuLaunchCooperativeKernel, hook_before_launch, hook_after_launch),
    HOOK(cuLaunchCooperativeKernelMultiDevice, hook_before_launch, hook_after_launch),
    HOOK(cuLaunch, hook_before_launch, hook_after_launch),
    HOOK(cuLaunchGrid, hook_before_launch, hook_after_launch),
    HOOK(cuLaunchGridAsync, hook_before_launch, hook_after_launch),
    HOOK(cuFuncSetBlockShape, NULL, legacy_after_change),
    HOOK(cuFuncSetSharedSize, NULL, legacy_after_change),
    HOOK(cuParamSetSize, NULL, legacy_after_change),
    HOOK(cuParamSeti, NULL, legacy_after_change),
    HOOK(cuParamSetf, NULL, legacy_after_change),
    HOOK(cuParamSetv, NULL, legacy_after_change),
    HOOK_BOTH(cuGraphLaunch, graphs_before_replay, graphs_after_replay),
    HOOK(cuGraphInstantiate, graphs_before_instantiate, graphs_after_instantiate),
    HOOK(cuGraphInstantiate_v2, graphs_before_instantiate, graphs_after_instantiate),
    HOOK(cuGraphInstantiateWithFlags, graphs_before_instantiate, graphs_after_instantiate),
    HOOK_BOTH(cuGraphInstantiateWithParams, graphs_before_instantiate, graphs_after_instantiate),
    HOOK(cuGraphExecDestroy, graphs_before_exec_destroy, NULL),
    HOOK(cuGraphDestroy, graphs_before_source_destroy, NULL),
    HOOK(cuGraphDestroyNode, graphs_before_node_destroy, NULL),
    HOOK(cuGraphNodeSetParams, graphs_before_source_node_change, NULL),
    HOOK(cuGraphAddNode, graphs_before_node_add, NULL),
    HOOK(cuGraphAddNode_v2, graphs_before_node_add, NULL),
    HOOK(cuGraphExecUpdate, graphs_before_update, graphs_after_update),
    HOOK(cuGraphExecUpdate_v2, graphs_before_update, graphs_after_update),
    HOOK(cuGraphExecChildGraphNodeSetParams, graphs_before_update, graphs_after_update),
    HOOK(cuGraphExecNodeSetParams, graphs_before_update, graphs_after_update),
    HOOK(cuGraphExecKernelNodeSetParams, graphs_before_update, graphs_after_update),
    HOOK(cuGraphExecKernelNodeSetParams_v2, graphs_before_update, graphs_after_update),
    HOOK(cuGraphExecMemcpyNodeSetParams, graphs_before_update, graphs_after_update),
    HOOK(cuGraphExecMemsetNodeSetParams, graphs_before_update, graphs_after_update),
    HOOK(cuGraphNodeSetEnabled, NULL, graphs_after_enable),
    HOOK(cuStreamDestroy_v2, hook_before_capture_change, hook_after_capture_change),
    HOOK(cuCtxGetLimit, NULL, after_limit_read),
    HOOK_BOTH(cuStreamBeginCapture, hook_before_capture_change, hook_after_capture_change),
    HOOK_BOTH(cuStreamBeginCapture_v2, hook_before_capture_change, hook_after_capture_change),
    HOOK_BOTH(cuStreamBeginCaptureToGraph, hook_before_capture_change, hook_after_capture_change),
    HOOK_BOTH(cuStreamEndCapture, hook_before_capture_change, hook_after_capture_change),
    HOOK(cuModuleLoad, before_module_load, after_module_load),
    HOOK(cuModuleLoadData, before_module_load, after_module_load),
    HOOK(cuModuleLoadDataEx, before_module_load, after_module_load),
    HOOK(cuModuleLoadFatBinary, before_module_load, after_module_load),
    HOOK(cuLibraryGetModule, before_module_load, after_module_load),
    HOOK(cuFuncSetAttribute, NULL, after_attribute_change),
    HOOK(cuKernelSetAttribute, NULL, after_attribute_change),
    HOOK(cuDevicePrimaryCtxRetain, NULL, hook_after_retain),
    HOOK(cuDevicePrimaryCtxRelease, hook_before_release, hook_after_teardown),
    HOOK(cuDevicePrimaryCtxRelease_v2, hook_before_release, hook_after_teardown),
    HOOK(cuDevicePrimaryCtxReset, hook_before_reset, hook_after_teardown),
    HOOK(cuDevicePrimaryCtxReset_v2, hook_before_reset, hook_after_teardown),
    HOOK(cuCtxDestroy, hook_before_destroy, hook_after_teardown),
    HOOK(cuCtxDestroy_v2, hook_before_destroy, hook_after_teardown),
};

static const CUpti_CallbackId RESOURCE_EVENTS[] = {
    CUPTI_CBID_RESOURCE_CONTEXT_CREATED,        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
    CUPTI_CBID_RESOURCE_MODULE_LOADED,          CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
    CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,       CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
    CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING,
};

static void (*on_context_created)(void);
static CUpti_SubscriberHandle subscriber;
static bool is_disabled;
static _Thread_local CUmodule unidentified_module;

void hooks_identify_module(CUmodule handle)
{
    /* Only once it is needed, since it then fires in every launch. */
    static atomic_flag is_enabled = ATOMIC_FLAG_INIT;
    if (handle && !atomic_flag_test_and_set(&is_enabled))
        cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_PROFILED);
    unidentified_module = handle;
}

void hooks_disable(void)
{
    is_disabled = true;
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    const CUpti_ModuleResourceData *module = resource->resourceDescriptor;
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
        on_context_created();
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        contexts_note_destroyed(resource->context);
        modules_remove_context(resource->context);
    } else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
        modules_add(resource->context, module->moduleId,
                    (struct bytes){ (const uint8_t *)module->pCubin, module->cubinSize });
    } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
        modules_remove(module->moduleId);
    } else if (id == CUPTI_CBID_RESOURCE_MODULE_PROFILED) {
        if (unidentified_module)
            modules_note_launched(resource->context, unidentified_module, module->moduleId);
    } else {
        graphs_on_resource(id, resource->resourceDescriptor);
    }
}

/* Hooks run even once the trace has ended: graphs must get their own kernels back, and contexts may go. */
static void on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    static _Thread_local const void *hooked_call;
    if (thread_is_ours || id >= LENGTH_OF(HOOKS))
        return;
    hook *chosen = NULL;
    if (call->callbackSite == CUPTI_API_ENTER && !hooked_call) {
        hooked_call = &HOOKS[id];
        chosen = HOOKS[id].before;
    } else if (call->callbackSite == CUPTI_API_EXIT && hooked_call == &HOOKS[id]) {
        hooked_call = NULL;
        chosen = HOOKS[id].after;
    }
    thread_is_ours = true;
    if (chosen)
        chosen(id, call);
    thread_is_ours = false;
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused;
    if (is_disabled)
        return;
    int program_errno = errno;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        on_driver_call(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else if (domain == CUPTI_CB_DOMAIN_STATE)
        diagnostics_add(DIAGNOSTIC(ERROR, .cause = "cupti_failed", .count = 1),
                        "CUPTI stopped, so later launches are missing: %s",
                        ((const CUpti_StateData *)data)->notification.message ?: "it gave no reason");
    errno = program_errno;
}

static CUptiResult enable_callbacks(void)
{
    CUptiResult result = cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
    for (size_t i = 0; i < LENGTH_OF(RESOURCE_EVENTS) && !result; i++)
        result = cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, RESOURCE_EVENTS[i]);
    /* An older CUPTI lacks this one. A graph is then traced only until an update changes it. */
    cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED);
    for (CUpti_CallbackId id = 0; id < LENGTH_OF(HOOKS) && !result; id++)
        if (HOOKS[id].before || HOOKS[id].after)
            result = cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    return result;
}

int hooks_install(void (*context_created)(void), struct failure *why)
{
    on_context_created = context_created;
    CUptiResult result = cupti.cuptiSubscribe(&subscriber, on_callback, NULL);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return FAIL(why, -EBUSY, "another profiler in this process holds CUPTI: run the program without it");
    if (!result && (result = enable_callbacks()))
        cupti.cuptiUnsubscribe(subscriber);
    return cupti_check(result, "subscribe to CUPTI", why);
}
