/* Calls that start work or a capture on a stream. None may slip in while a twin is being loaded. */
#include "injector/hooks/hooks.h"
#include "injector/hooks/launch_call.h"

static _Thread_local struct {
    struct context *context; /* NULL unless the call was admitted. */
    CUstream stream;
    bool was_capturing;
} current;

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

static void admit(CUstream stream, bool default_is_per_thread)
{
    current.stream = stream_as_meant(stream, default_is_per_thread);
    current.context = stream_context(current.stream);
    if (current.context)
        quiet_admit(&current.context->quiet);
}

void hook_before_graph_launch(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const cuGraphLaunch_params *arguments = call->functionParams;
    admit(arguments->hStream, id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz);
}

void hook_after_graph_launch(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id, (void)call;
    if (current.context)
        quiet_leave(&current.context->quiet);
}

/* Each of these calls has the stream as its first argument. The legacy stream cannot be captured. */
void hook_before_capture_change(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    admit(*(const CUstream *)call->functionParams, true);
    current.was_capturing = current.context && stream_is_capturing(current.stream);
}

/* A call that fails may end a capture all the same, so we ask the stream. */
void hook_after_capture_change(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id, (void)call;
    if (!current.context)
        return;
    current.context->quiet.captures += stream_is_capturing(current.stream) - current.was_capturing;
    quiet_leave(&current.context->quiet);
}
