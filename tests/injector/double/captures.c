/* Stream capture in global mode, and what invalidates it. */
#include <utlist.h>

#include "graphs.h"
#include "streams.h"

CUresult capture_add(CUstream stream, struct work work)
{
    if (!work.kernel.function || work.kernel.is_twin)
        double_report_misuse("the injector's work was captured into the program's graph");
    if (stream->capture_status == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    graph_add_kernel(stream->graph, &work.kernel);
    return CUDA_SUCCESS;
}

CUresult capture_conflict(CUcontext context)
{
    CUresult result = CUDA_SUCCESS;
    CUstream stream;
    LL_FOREACH(context->streams, stream)
        if (stream->capture_status) {
            stream->capture_status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
            result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
        }
    return result;
}

CUresult capture_check_unsafe_call(void)
{
    CUresult result = context_check(context_current());
    return result || caller.capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED ? result
                                                                           : capture_conflict(context_current());
}

API(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode * mode), mode)
{
    CUstreamCaptureMode before = caller.capture_mode;
    caller.capture_mode = *in->mode;
    *in->mode = before;
    return CUDA_SUCCESS;
}

API(cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus *out), stream, out)
{
    CUstream stream = stream_resolve(in->hStream, false);
    if (!stream)
        return CUDA_ERROR_INVALID_CONTEXT;
    *in->captureStatus = stream->capture_status;
    return CUDA_SUCCESS;
}

API(cuStreamBeginCapture_v2, (CUstream stream, CUstreamCaptureMode mode), stream, mode)
{
    if (in->hStream->capture_status)
        return CUDA_ERROR_ILLEGAL_STATE;
    in->hStream->capture_status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    in->hStream->graph = graph_create();
    return CUDA_SUCCESS;
}

API(cuStreamEndCapture, (CUstream stream, CUgraph *out), stream, out)
{
    bool is_sound = in->hStream->capture_status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
    in->hStream->capture_status = CU_STREAM_CAPTURE_STATUS_NONE;
    *in->phGraph = in->hStream->graph;
    return is_sound ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}
