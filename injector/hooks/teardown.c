/* Calls that destroy a context. Its launches are collected first, since their counters go with it. */
#include "injector/collector.h"
#include "injector/hooks/hooks.h"
#include "injector/settings.h"

/* For each device, its primary context, and how many hold that. */
static struct {
    _Atomic(CUcontext) handle;
    atomic_int retains;
} primaries[MOST_DEVICES];

static _Thread_local bool has_paused;

void teardown_assume_retained(void)
{
    for (size_t device = 0; device < MOST_DEVICES; device++) {
        primaries[device].handle = NULL;
        primaries[device].retains = 1;
    }
}

/* After a late subscription, the newest context on the device is the best guess. */
static const struct context *find_primary(size_t device)
{
    if (primaries[device].handle || settings.mode != MODE_IDLE)
        return contexts_find(primaries[device].handle);
    const struct context *context = contexts_first();
    while (context && (context->is_destroyed || (size_t)context->device->ordinal != device))
        context = context->next;
    return context;
}

static void prepare_for_end(const struct context *context)
{
    if (!context)
        return;
    collector_settle(SETTLE_CONTEXT, context);
    has_paused = collector_pause();
}

void hook_after_retain(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    const cuDevicePrimaryCtxRetain_params *arguments = call->functionParams;
    if (!call_succeeded(call) || (size_t)arguments->dev >= MOST_DEVICES)
        return;
    primaries[arguments->dev].handle = *arguments->pctx;
    primaries[arguments->dev].retains++;
}

void hook_before_release(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    size_t device = ((const cuDevicePrimaryCtxRelease_v2_params *)call->functionParams)->dev;
    if (device >= MOST_DEVICES)
        return;
    if (--primaries[device].retains > 0) {
        /* A count that we began late may be too high. */
        has_paused = settings.mode == MODE_IDLE && collector_pause();
        return;
    }
    primaries[device].retains = 0;
    prepare_for_end(find_primary(device));
}

void hook_before_reset(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    size_t device = ((const cuDevicePrimaryCtxReset_v2_params *)call->functionParams)->dev;
    if (device < MOST_DEVICES)
        prepare_for_end(find_primary(device));
}

void hook_before_destroy(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    prepare_for_end(contexts_find(((const cuCtxDestroy_v2_params *)call->functionParams)->ctx));
}

void hook_after_teardown(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id, (void)call;
    if (has_paused)
        collector_resume();
    has_paused = false;
}
