/* Stream capture in global mode, what invalidates it, and the one graph that it makes. */
#include <utlist.h>

#include "common/macros.h"
#include "streams.h"

static struct CUgraph_st {
    struct work nodes[16];
    size_t count;
} graph;

CUresult capture_add(CUstream stream, struct work work)
{
    if (!work.kernel.function || work.kernel.is_twin)
        double_report_misuse("the injector's work was captured into the program's graph");
    if (stream->capture_status == CU_STREAM_CAPTURE_STATUS_INVALIDATED || graph.count == LENGTH_OF(graph.nodes))
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    work.kernel.graph_id = 1;
    graph.nodes[graph.count++] = work;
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
    graph.count = 0;
    return CUDA_SUCCESS;
}

API(cuStreamEndCapture, (CUstream stream, CUgraph *out), stream, out)
{
    bool is_sound = in->hStream->capture_status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
    in->hStream->capture_status = CU_STREAM_CAPTURE_STATUS_NONE;
    *in->phGraph = &graph;
    return is_sound ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

API(cuGraphInstantiateWithFlags, (CUgraphExec * out, CUgraph source, unsigned long long flags), out, source, flags)
{
    *in->phGraphExec = (CUgraphExec)in->hGraph;
    return CUDA_SUCCESS;
}

API(cuGraphLaunch, (CUgraphExec executable, CUstream stream), executable, stream)
{
    CUgraph source = (CUgraph)in->hGraph;
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < source->count && !result; i++)
        result = stream_enqueue(stream_resolve(in->hStream, false), source->nodes[i]);
    return result;
}
