/* Lists contexts, and sets up their slots and rings. */
#include "injector/contexts.h"

#include "injector/launches.h"
#include "injector/settings.h"
#include "injector/threads.h"

/* The list only grows at its head, so readers need no lock. */
static pthread_mutex_t growth_lock = PTHREAD_MUTEX_INITIALIZER;
static struct context *_Atomic newest;

struct context *contexts_find(CUcontext handle)
{
    struct context *context = newest;
    while (context && (context->handle != handle || context->is_destroyed))
        context = context->next;
    return context;
}

static struct context *add(CUcontext handle, const struct device *device)
{
    HOLD(&growth_lock);
    struct context *context = contexts_find(handle);
    if (context || !(context = malloc(sizeof *context)))
        return context;
    *context = (struct context){ .handle = handle, .device = device, .quiet = QUIET_INITIALIZER, .next = newest };
    newest = context;
    return context;
}

struct context *contexts_get(CUcontext handle)
{
    struct context *context = contexts_find(handle);
    CUdevice ordinal;
    if (context || driver.cuCtxGetDevice_v2(&ordinal, handle))
        return context;
    const struct device *device = devices_get(ordinal);
    return device ? add(handle, device) : NULL;
}

struct context_visit context_enter(const struct context *context)
{
    struct context_visit visit = { .program_mode = CU_STREAM_CAPTURE_MODE_RELAXED };
    visit.is_inside = !context->is_destroyed && !driver.cuCtxPushCurrent(context->handle);
    if (visit.is_inside)
        driver.cuThreadExchangeStreamCaptureMode(&visit.program_mode);
    return visit;
}

void context_leave_auto(struct context_visit *visit)
{
    if (!visit->is_inside)
        return;
    driver.cuThreadExchangeStreamCaptureMode(&visit->program_mode);
    driver.cuCtxPopCurrent(&(CUcontext){ NULL });
}

struct context *contexts_first(void)
{
    return newest;
}

void contexts_note_destroyed(CUcontext handle)
{
    struct context *context = contexts_find(handle);
    if (context)
        context->is_destroyed = true;
}

int context_equip(struct context *context, struct failure *why)
{
    if (context->slots)
        return 0;
    int err = 0;
    if (!context->stream)
        err = driver_check(driver.cuStreamCreate(&context->stream, CU_STREAM_NON_BLOCKING), "create a stream", why);
    struct channel *channel = context->channel;
    if (!err && !channel && settings_stream())
        err = channel_open(context->stream, launches_deliver_chunk, &channel, why);
    context->channel = channel;
    struct positions *positions = context->positions;
    if (!err && !positions && settings_collect(COLLECT_POSITIONS))
        err = positions_open(context, &positions, why);
    context->positions = positions;
    struct slots *slots = NULL;
    if (!err)
        err = slots_open(context->stream, &slots, why);
    context->slots = slots;
    return err;
}

void context_strip(struct context *context)
{
    if (context->channel)
        channel_free(atomic_exchange(&context->channel, NULL));
    positions_free(atomic_exchange(&context->positions, NULL));
    free(atomic_exchange(&context->slots, NULL));
}
