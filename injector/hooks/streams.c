/* Follows stream captures. Neither one of those, nor a wait in a stream, may begin while a twin is being loaded. */
#include <search.h>

#include "injector/hooks/hooks.h"
#include "injector/hooks/launch_call.h"
#include "injector/threads.h"

static _Thread_local struct {
    struct context *context; /* NULL unless the call was admitted. */
    CUstream stream;
    bool was_capturing;
} current;

/* The streams on which a capture has begun. */
static pthread_mutex_t origins_lock = PTHREAD_MUTEX_INITIALIZER;
static void *origins;

static int compare_streams(const void *one, const void *other)
{
    return (one > other) - (one < other);
}

struct context *stream_context(CUstream stream)
{
    CUcontext handle;
    if (driver.cuStreamGetCtx(stream, &handle) || !handle)
        return NULL;
    return contexts_get(handle);
}

bool stream_is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status;
    return !driver.cuStreamIsCapturing(stream, &status) && status != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool stream_is_live(CUstream stream)
{
    CUstreamCaptureStatus status;
    return !driver.cuStreamIsCapturing(stream, &status) && status == CU_STREAM_CAPTURE_STATUS_NONE;
}

static void add_origin(void)
{
    current.context->quiet.captures++;
    HOLD(&origins_lock);
    if (current.stream != CU_STREAM_PER_THREAD)
        tsearch(current.stream, &origins, compare_streams);
}

/* A stream that has only joined another's capture can be destroyed, and the capture goes on. */
static void remove_origin(bool is_destroyed)
{
    HOLD(&origins_lock);
    if (tdelete(current.stream, &origins, compare_streams) || !is_destroyed)
        current.context->quiet.captures--;
}

/* Each of these calls has the stream as its first argument, and makes it wait for something that we cannot see. */
void hook_before_stream_wait(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    current.stream = stream_as_meant(*(const CUstream *)call->functionParams, true);
    current.context = stream_context(current.stream);
    if (current.context)
        quiet_admit(&current.context->quiet);
}

void hook_after_stream_wait(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id, (void)call;
    if (current.context)
        quiet_leave(&current.context->quiet);
}

void hook_before_capture_change(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    hook_before_stream_wait(id, call);
    current.was_capturing = current.context && stream_is_capturing(current.stream);
}

/* A call that fails may end a capture all the same, so we ask the stream. */
void hook_after_capture_change(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (!current.context)
        return;
    bool is_destroyed = id == CUPTI_DRIVER_TRACE_CBID_cuStreamDestroy_v2 && call_succeeded(call);
    bool is_capturing = !is_destroyed && stream_is_capturing(current.stream);
    if (is_capturing && !current.was_capturing)
        add_origin();
    else if (current.was_capturing && !is_capturing)
        remove_origin(is_destroyed);
    quiet_leave(&current.context->quiet);
}
