/* Calls that destroy a context. Its launches are collected first, since their counters go with it. */
#include "injector/collector.h"
#include "injector/hooks/hooks.h"

/* For each device, its primary context, and how many hold that. */
static struct {
    _Atomic(CUcontext) handle;
    atomic_int retains;
} primaries[MOST_DEVICES];

static _Thread_local bool has_paused;

static void prepare_for_end(CUcontext handle)
{
    const struct context *context = contexts_find(handle);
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
    if (device >= MOST_DEVICES || --primaries[device].retains > 0)
        return;
    primaries[device].retains = 0;
    prepare_for_end(primaries[device].handle);
}

void hook_before_reset(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    size_t device = ((const cuDevicePrimaryCtxReset_v2_params *)call->functionParams)->dev;
    if (device < MOST_DEVICES)
        prepare_for_end(primaries[device].handle);
}

void hook_before_destroy(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    prepare_for_end(((const cuCtxDestroy_v2_params *)call->functionParams)->ctx);
}

void hook_after_teardown(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id, (void)call;
    if (has_paused)
        collector_resume();
    has_paused = false;
}
