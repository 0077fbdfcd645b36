/* An event for the whole context. The driver of CUDA 12.4 has none, so there a thread of ours does the waiting. */
#include "injector/twins/work_mark.h"

#include "injector/threads.h"

static void *wait_for_context(void *argument)
{
    struct work_mark *mark = argument;
    thread_is_ours = true;
    driver.cuThreadExchangeStreamCaptureMode(&(CUstreamCaptureMode){ CU_STREAM_CAPTURE_MODE_RELAXED });
    CUresult result = driver.cuCtxPushCurrent(mark->context);
    if (!result) {
        result = driver.cuCtxSynchronize();
        driver.cuCtxPopCurrent(&(CUcontext){ NULL });
    }
    mark->waited = result;
    return NULL;
}

static CUresult start_waiting(struct work_mark *mark, CUcontext context)
{
    mark->context = context;
    mark->waited = CUDA_ERROR_NOT_READY;
    if (thread_start(NULL, "gputrace-wait", wait_for_context, mark, NULL) != 0) {
        mark->waited = CUDA_ERROR_OUT_OF_MEMORY;
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    return CUDA_SUCCESS;
}

CUresult work_mark_set(struct work_mark *mark, CUcontext context)
{
    if (!driver.cuCtxRecordEvent)
        return start_waiting(mark, context);
    CUresult result = mark->event ? CUDA_SUCCESS : driver.cuEventCreate(&mark->event, CU_EVENT_DISABLE_TIMING);
    return result ?: driver.cuCtxRecordEvent(context, mark->event);
}

CUresult work_mark_query(const struct work_mark *mark)
{
    return driver.cuCtxRecordEvent ? driver.cuEventQuery(mark->event) : mark->waited;
}
