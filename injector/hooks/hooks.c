/* Routes CUPTI's callbacks, and keeps the program from noticing them. */
#include "injector/hooks/hooks.h"

#include "common/macros.h"
#include "injector/attach/attachment.h"
#include "injector/attach/watch.h"
#include "injector/catalogue/modules.h"
#include "injector/diagnostics.h"
#include "injector/endings.h"
#include "injector/graphs/graphs.h"
#include "injector/recording.h"
#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/timeline/timeline.h"

static const CUpti_CallbackId RESOURCE_EVENTS[] = {
    CUPTI_CBID_RESOURCE_CONTEXT_CREATED,        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
    CUPTI_CBID_RESOURCE_MODULE_LOADED,          CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
    CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,       CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
    CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING, CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED,
};

static CUpti_SubscriberHandle subscriber;
static _Atomic uint32_t subscription; /* Counts them. */
static atomic_bool shows_launched_modules;
static bool is_disabled;
static _Thread_local CUmodule unidentified_module;

void hooks_identify_module(CUmodule handle)
{
    /* Only once it is needed, since it then fires in every launch. */
    if (handle && !atomic_exchange(&shows_launched_modules, true))
        cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_PROFILED);
    unidentified_module = handle;
}

void hooks_disable(void)
{
    is_disabled = true;
}

static struct bytes image_of(const CUpti_ModuleResourceData *module)
{
    return (struct bytes){ (const uint8_t *)module->pCubin, module->cubinSize };
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    const CUpti_ModuleResourceData *module = resource->resourceDescriptor;
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
        endings_renew_exit_handler();
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        contexts_note_destroyed(resource->context);
        modules_remove_context(resource->context);
        timeline_note_context_destroyed(resource->context);
    } else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
        modules_add(resource->context, module->moduleId, image_of(module));
    } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
        modules_remove(resource->context, module->moduleId);
    } else if (id == CUPTI_CBID_RESOURCE_MODULE_PROFILED) {
        if (unidentified_module)
            modules_note_launched(resource->context, unidentified_module, module->moduleId, image_of(module));
    } else {
        graphs_on_resource(id, resource->resourceDescriptor);
    }
}

static void run_hooks(hook *own, hook *for_timeline, CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    thread_is_ours = true;
    if (own)
        own(id, call);
    if (for_timeline)
        for_timeline(id, call);
    thread_is_ours = false;
}

/* The call of the program's that this thread is in. Those that the driver makes within it are ignored. */
static _Thread_local struct {
    CUpti_CallbackId id;
    uint32_t subscription; /* An earlier one may have ended before the call did. */
    uint32_t recording;
} outermost;

static void leave(void)
{
    recording_leave();
    watch_leave();
}

/* A call with no hook of our own after it may wait for as long as it likes, so it must not hold up a detach. */
static void before_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (!watch_enter())
        return;
    outermost.id = id;
    outermost.subscription = subscription;
    outermost.recording = recording_enter();
    run_hooks(hooks_for(id).before, thread_records ? timeline_hooks_for(id).before : NULL, id, call);
    if (!hooks_for(id).after)
        leave();
}

static void after_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    struct hook_pair own = hooks_for(id);
    outermost.id = 0;
    bool is_recorded = outermost.recording && (own.after || recording_enter() == outermost.recording);
    run_hooks(own.after, is_recorded || timeline_always_follows(id) ? timeline_hooks_for(id).after : NULL, id, call);
    leave();
    if (own.before == hook_before_launch || own.before == graphs_before_replay || own.before == hook_before_wait)
        attachment_tidy();
}

/* Hooks run even once the trace has ended: graphs must get their own kernels back, and contexts may go. */
static void on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (thread_is_ours)
        return;
    bool is_inside = outermost.id && outermost.subscription == subscription;
    if (call->callbackSite == CUPTI_API_ENTER && !is_inside)
        before_call(id, call);
    else if (call->callbackSite == CUPTI_API_EXIT && is_inside && outermost.id == id)
        after_call(id, call);
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused;
    if (is_disabled)
        return;
    AS_GUEST();
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        on_driver_call(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else if (domain == CUPTI_CB_DOMAIN_STATE)
        diagnostics_add(DIAGNOSTIC(ERROR, .cause = "cupti_failed", .count = 1),
                        "CUPTI stopped, so later launches are missing: %s",
                        ((const CUpti_StateData *)data)->notification.message ?: "it gave no reason");
}

/* CUDA 12's CUPTI does not know the newest calls, which its programs do not make. */
static CUptiResult enable(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    CUptiResult result = cupti.cuptiEnableCallback(1, subscriber, domain, id);
    return result == CUPTI_ERROR_INVALID_PARAMETER ? CUPTI_SUCCESS : result;
}

static CUptiResult enable_callbacks(void)
{
    CUptiResult result = enable(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
    shows_launched_modules = settings.mode == MODE_IDLE;
    if (!result && shows_launched_modules)
        result = enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_PROFILED);
    for (size_t i = 0; i < LENGTH_OF(RESOURCE_EVENTS) && !result; i++)
        result = enable(CUPTI_CB_DOMAIN_RESOURCE, RESOURCE_EVENTS[i]);
    for (CUpti_CallbackId id = 0; id < CUPTI_DRIVER_TRACE_CBID_SIZE && !result; id++)
        if (hooks_for(id).before || hooks_for(id).after || timeline_hooks_for(id).after)
            result = enable(CUPTI_CB_DOMAIN_DRIVER_API, id);
    return result;
}

int hooks_install(struct failure *why)
{
    subscription++;
    CUptiResult result = cupti.cuptiSubscribe(&subscriber, on_callback, NULL);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return FAIL(why, -EBUSY, "another profiler in this process holds CUPTI: run the program without it");
    if (!result && (result = enable_callbacks()))
        cupti.cuptiUnsubscribe(subscriber);
    return cupti_check(result, "subscribe to CUPTI", why);
}

void hooks_remove(void)
{
    cupti.cuptiUnsubscribe(subscriber);
}
