/* Runs queued work, and tells how far it has come. */
#include "streams.h"

#include <stdlib.h>
#include <utlist.h>

#include "injector/threads.h"

/* Guards the queues, and the lists of streams against those who wait without the driver's lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_done = PTHREAD_COND_INITIALIZER;
static uint64_t last_serial;

/* Drops the work that is `done`, and waits for the next. */
static struct work *next_work(CUstream stream, struct work *done)
{
    HOLD(&lock);
    if (done)
        DL_DELETE(stream->queue, done);
    free(done);
    pthread_cond_broadcast(&work_done);
    while (!stream->queue && !stream->is_closing)
        pthread_cond_wait(&stream->changed, &lock);
    return stream->queue;
}

static void *serve(void *argument)
{
    CUstream stream = argument;
    for (struct work *work = NULL; (work = next_work(stream, work));)
        if (!stream->context->fault)
            work->run(work);
    return NULL;
}

CUstream stream_create(CUcontext context)
{
    static uint32_t last_id;
    CUstream stream = malloc(sizeof *stream);
    *stream = (struct CUstream_st){ .context = context, .id = ++last_id, .changed = PTHREAD_COND_INITIALIZER };
    pthread_create(&stream->thread, NULL, serve, stream);
    HOLD(&lock);
    LL_PREPEND(context->streams, stream);
    return stream;
}

void stream_destroy(CUstream stream)
{
    {
        HOLD(&lock);
        LL_DELETE(stream->context->streams, stream);
        stream->is_closing = true;
        pthread_cond_signal(&stream->changed);
    }
    pthread_join(stream->thread, NULL);
    free(stream);
}

CUstream stream_resolve(CUstream stream, bool default_is_per_thread)
{
    stream = stream ?: default_is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    if (stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD)
        return stream;
    CUcontext context = context_current();
    if (!context || !context->is_live)
        return NULL;
    return stream == CU_STREAM_LEGACY ? context->legacy_stream : context->per_thread_stream;
}

CUresult stream_enqueue(CUstream stream, struct work work)
{
    CUresult result = context_check(stream ? stream->context : NULL);
    if (!stream || result)
        return result;
    if (stream->capture_status)
        return capture_add(stream, work);
    if (work.kernel.function)
        kernel_announce(&work.kernel, stream->id);
    struct work *queued = malloc(sizeof *queued);
    *queued = work;
    HOLD(&lock);
    queued->serial = ++last_serial;
    DL_APPEND(stream->queue, queued);
    pthread_cond_signal(&stream->changed);
    return CUDA_SUCCESS;
}

static bool is_busy(CUcontext context, uint64_t serial)
{
    CUstream stream;
    LL_FOREACH(context->streams, stream)
        if (stream->queue && stream->queue->serial <= serial)
            return true;
    return false;
}

void streams_wait_for_idle(CUcontext context)
{
    HOLD(&lock);
    for (uint64_t serial = last_serial; is_busy(context, serial);)
        pthread_cond_wait(&work_done, &lock);
}

API(cuCtxSynchronize_v2, (CUcontext context), context)
{
    CUcontext context = in->ctx ?: context_current();
    /* This wait is no cancellation point, so only the injector could act on a pending cancellation. */
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    streams_wait_for_idle(context);
    pthread_setcancelstate(cancel_state, NULL);
    return context_check(context);
}

/* Without the driver's lock, since other threads go on launching meanwhile. */
CUresult cuCtxSynchronize(void)
{
    CUresult result = capture_conflict(context_current());
    if (!result)
        streams_wait_for_idle(context_current());
    return result ?: context_check(context_current());
}

API(cuStreamCreate, (CUstream * out, unsigned flags), out, flags)
{
    CUresult result = context_check(context_current());
    if (!result)
        *in->phStream = stream_create(context_current());
    double_holdings.streams += !result;
    return result;
}

API(cuStreamDestroy_v2, (CUstream stream), stream)
{
    stream_destroy(in->hStream);
    double_holdings.streams--;
    return CUDA_SUCCESS;
}

API(cuStreamGetCtx, (CUstream stream, CUcontext *out), stream, out)
{
    CUstream stream = stream_resolve(in->hStream, false);
    *in->pctx = stream ? stream->context : NULL;
    return stream ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

API(cuStreamQuery, (CUstream stream), stream)
{
    CUstream stream = stream_resolve(in->hStream, false);
    if (!stream)
        return CUDA_ERROR_INVALID_CONTEXT;
    CUresult result = stream->capture_status ? capture_conflict(stream->context) : capture_check_unsafe_call();
    HOLD(&lock);
    return result ?: stream->queue ? CUDA_ERROR_NOT_READY : stream->context->fault;
}

API(cuEventCreate, (CUevent * out, unsigned flags), out, flags)
{
    CUresult result = context_check(context_current());
    if (result)
        return result;
    *in->phEvent = memory_allocate(context_current(), sizeof **in->phEvent);
    **in->phEvent = (struct CUevent_st){ .context = context_current() };
    double_holdings.events++;
    return CUDA_SUCCESS;
}

API(cuEventDestroy_v2, (CUevent event), event)
{
    in->hEvent->context = NULL;
    double_holdings.events--;
    return CUDA_SUCCESS;
}

API(cuCtxRecordEvent, (CUcontext context, CUevent event), context, event)
{
    if (in->hEvent->context != in->hCtx)
        return CUDA_ERROR_INVALID_HANDLE;
    HOLD(&lock);
    in->hEvent->last_serial = last_serial;
    return context_check(in->hCtx) ?: capture_conflict(in->hCtx);
}

/* Both go further than the driver's, to all that the context has queued so far. */
API(cuEventRecord, (CUevent event, CUstream stream), event, stream)
{
    HOLD(&lock);
    in->hEvent->last_serial = last_serial;
    return context_check(in->hEvent->context);
}

static void await_event(const struct work *work)
{
    HOLD(&lock);
    while (is_busy(work->awaited.context, work->awaited.last_serial))
        pthread_cond_wait(&work_done, &lock);
}

API(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags), stream, event, flags)
{
    return stream_enqueue(stream_resolve(in->hStream, false), (struct work){ await_event, .awaited = *in->hEvent });
}

API(cuEventQuery, (CUevent event), event)
{
    CUcontext context = in->hEvent->context;
    CUresult result = capture_check_unsafe_call();
    HOLD(&lock);
    return result ?: is_busy(context, in->hEvent->last_serial) ? CUDA_ERROR_NOT_READY : context->fault;
}
