/* Device and pinned memory. Both come from malloc, so that the sanitizers see a stray or late access. */
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "streams.h"

#ifdef __SANITIZE_THREAD__
void __tsan_ignore_thread_begin(void), __tsan_ignore_thread_end(void);
#define UNWATCHED(statement) (__tsan_ignore_thread_begin(), (statement), __tsan_ignore_thread_end())
#else
#define UNWATCHED(statement) (statement)
#endif

enum {
    DIRT = 0xa5,
};

struct allocation {
    void *memory;
    struct allocation *next;
};

void *memory_allocate(CUcontext context, size_t bytes)
{
    struct allocation *allocation = malloc(sizeof *allocation);
    allocation->memory = malloc(bytes);
    LL_PREPEND(context->allocations, allocation);
    return allocation->memory;
}

static void release(struct allocation **link)
{
    struct allocation *allocation = *link;
    *link = allocation->next;
    free(allocation->memory);
    free(allocation);
}

void memory_free_all(CUcontext context)
{
    while (context->allocations)
        release(&context->allocations);
}

static CUresult free_when_idle(const void *memory)
{
    CUresult result = capture_check_unsafe_call();
    if (result)
        return result;
    streams_wait_for_idle(context_current());
    struct allocation **link = &context_current()->allocations;
    while (*link && (*link)->memory != memory)
        link = &(*link)->next;
    if (!*link)
        double_report_misuse("memory was freed that the current context had not allocated");
    release(link);
    double_holdings.memories--;
    return CUDA_SUCCESS;
}

static CUresult hold_memory(void)
{
    CUresult result = double_quirks & QUIRK_MEMORY_IS_FULL ? CUDA_ERROR_OUT_OF_MEMORY : capture_check_unsafe_call();
    double_holdings.memories += !result;
    return result;
}

API(cuMemAlloc_v2, (CUdeviceptr * out, size_t bytes), out, bytes)
{
    CUresult result = hold_memory();
    if (result)
        return result;
    void *memory = memory_allocate(context_current(), in->bytesize);
    /* Watched, this can take longer than the injector's other threads wait. */
    UNWATCHED(memset(memory, DIRT, in->bytesize));
    *in->dptr = (CUdeviceptr)memory;
    return CUDA_SUCCESS;
}

API(cuMemHostAlloc, (void **out, size_t bytes, unsigned flags), out, bytes, flags)
{
    CUresult result = hold_memory();
    if (!result)
        *in->pp = memory_allocate(context_current(), in->bytesize);
    return result;
}

API(cuMemFree_v2, (CUdeviceptr memory), memory)
{
    return free_when_idle((void *)in->dptr);
}

API(cuMemFreeHost, (void *memory), memory)
{
    return free_when_idle(in->p);
}

API(cuMemHostRegister_v2, (void *memory, size_t bytes, unsigned flags), memory, bytes, flags)
{
    return in->Flags & CU_MEMHOSTREGISTER_DEVICEMAP ? hold_memory() : CUDA_ERROR_INVALID_VALUE;
}

API(cuMemHostUnregister, (void *memory), memory)
{
    streams_wait_for_idle(context_current());
    double_holdings.memories--;
    return in->p ? capture_check_unsafe_call() : CUDA_ERROR_INVALID_VALUE;
}

API(cuMemHostGetDevicePointer_v2, (CUdeviceptr * out, void *memory, unsigned flags), out, memory, flags)
{
    *in->pdptr = (CUdeviceptr)in->p;
    return context_check(context_current());
}

/* It races on purpose: one copy of finished slots spans running ones, whose bytes are not used, and each launch copies
 * the same constants to its twin while others may read them. A suppression would fail once the copy's stack has left
 * ThreadSanitizer's history. */
static void run_copy(const struct work *work)
{
    UNWATCHED(memcpy(work->copy.to, work->copy.from, work->copy.bytes));
}

static CUresult copy(void *to, const void *from, size_t bytes, CUstream stream)
{
    return stream_enqueue(stream_resolve(stream, false), (struct work){ .run = run_copy, .copy = { to, from, bytes } });
}

API(cuMemcpyDtoDAsync_v2, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream), to, from, bytes, stream)
{
    return copy((void *)in->dstDevice, (void *)in->srcDevice, in->ByteCount, in->hStream);
}

API(cuMemcpyDtoHAsync_v2, (void *to, CUdeviceptr from, size_t bytes, CUstream stream), to, from, bytes, stream)
{
    return copy(in->dstHost, (void *)in->srcDevice, in->ByteCount, in->hStream);
}

API(cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void *from, size_t bytes, CUstream stream), to, from, bytes, stream)
{
    return copy((void *)in->dstDevice, in->srcHost, in->ByteCount, in->hStream);
}
