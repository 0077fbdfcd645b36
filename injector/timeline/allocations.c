/*
 * An allocation is timed as its call returns, and a free as its call begins. So a launch that uses the memory lies
 * between the two, and the next owner of the address comes after both, whichever threads they are on.
 */
#include "injector/timeline/allocations.h"

#include "common/clock.h"
#include "common/macros.h"
#include "injector/hooks/launch_call.h"
#include "injector/timeline/events.h"
#include "injector/timeline/ranges.h"

#define CBID(function) CUPTI_DRIVER_TRACE_CBID_##function

/* Each of these calls has the same arguments as its form for per-thread streams. */
#define ARGUMENTS(function) const function##_params *arguments = call->functionParams

struct allocation {
    const char *kind;
    uint64_t address;
    uint64_t size;
    CUcontext owner;               /* NULL if it outlasts its context. */
    const struct context *context; /* NULL if it is on no one device, or we do not know which. */
};

static _Thread_local int64_t free_ns;

static void add(struct allocation allocation)
{
    if (!allocation.address)
        return;
    Wire__Allocation wire = WIRE__ALLOCATION__INIT;
    wire.kind = (char *)allocation.kind;
    wire.address = allocation.address;
    wire.size = allocation.size;
    wire.start_ns = clock_epoch_ns();
    wire.has_device_id = allocation.context != NULL;
    wire.device_id = allocation.context ? allocation.context->device->ordinal : 0;
    SET_UNLESS_ZERO(&wire, context, (uintptr_t)allocation.owner);
    SET_UNLESS_ZERO(&wire, range_id, ranges_current());
    events_add_allocation(&wire, call_site_here());
}

static void add_on_device(const char *kind, uint64_t address, uint64_t size, const CUpti_CallbackData *call)
{
    add((struct allocation){ kind, address, size, call->context, contexts_get(call->context) });
}

/* cuMemAllocManaged starts with the same arguments. */
static void after_alloc(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    ARGUMENTS(cuMemAlloc_v2);
    if (call_succeeded(call))
        add_on_device(id == CBID(cuMemAllocManaged) ? "managed" : "device", *arguments->dptr, arguments->bytesize,
                      call);
}

static void after_alloc_pitch(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    ARGUMENTS(cuMemAllocPitch_v2);
    if (call_succeeded(call))
        add_on_device("pitched", *arguments->dptr, *arguments->pPitch * arguments->Height, call);
}

/* cuMemHostAlloc starts with the same arguments. */
static void after_alloc_host(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    ARGUMENTS(cuMemAllocHost_v2);
    if (call_succeeded(call))
        add((struct allocation){ "pinned", (uintptr_t)*arguments->pp, arguments->bytesize, .owner = call->context });
}

static void after_register(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    ARGUMENTS(cuMemHostRegister_v2);
    if (call_succeeded(call))
        add((struct allocation){ "registered", (uintptr_t)arguments->p, arguments->bytesize, .owner = call->context });
}

static const char *stream_ordered_kind(CUstream stream)
{
    return stream_is_capturing(stream) ? "graph" : "stream_ordered";
}

static void after_alloc_async(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    ARGUMENTS(cuMemAllocAsync);
    CUstream stream = stream_as_meant(arguments->hStream, id == CBID(cuMemAllocAsync_ptsz));
    if (call_succeeded(call))
        add((struct allocation){ stream_ordered_kind(stream), *arguments->dptr, arguments->bytesize,
                                 .context = stream_context(stream) });
}

static void after_alloc_from_pool(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    ARGUMENTS(cuMemAllocFromPoolAsync);
    CUstream stream = stream_as_meant(arguments->hStream, id == CBID(cuMemAllocFromPoolAsync_ptsz));
    if (call_succeeded(call))
        add((struct allocation){ stream_ordered_kind(stream), *arguments->dptr, .size = arguments->bytesize });
}

static void after_map(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    ARGUMENTS(cuMemMap);
    if (call_succeeded(call))
        add((struct allocation){ "mapped", arguments->ptr, .size = arguments->size });
}

/* Each of these calls has a CUdeviceptr * as its first argument, and none gives the size. */
static void after_import(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (!call_succeeded(call))
        return;
    CUdeviceptr address = **(CUdeviceptr *const *)call->functionParams, base;
    size_t size;
    CUcontext owner = id == CBID(cuMemPoolImportPointer) ? NULL : call->context;
    if (!driver.cuMemGetAddressRange(&base, &size, address))
        add((struct allocation){ "imported", address, base + size - address, .owner = owner });
    else
        events_count_lost(WIRE__EVENT__BODY_ALLOCATION);
}

static void after_add_node(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (!call_succeeded(call))
        return;
    const CUgraphNodeParams *node = call_added_node(id, call);
    if (node->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        add((struct allocation){ "graph", node->alloc.dptr, .size = node->alloc.bytesize });
}

static void after_add_alloc_node(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    ARGUMENTS(cuGraphAddMemAllocNode);
    if (call_succeeded(call))
        add((struct allocation){ "graph", arguments->nodeParams->dptr, .size = arguments->nodeParams->bytesize });
}

static void before_free(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id, (void)call;
    free_ns = clock_epoch_ns();
}

/* Each of these calls has the address as its first argument. */
static void after_free(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    Wire__Release release = WIRE__RELEASE__INIT;
    release.time_ns = free_ns;
    SET_UNLESS_ZERO(&release, address, *(const CUdeviceptr *)call->functionParams);
    if (id == CBID(cuMemUnmap))
        SET_UNLESS_ZERO(&release, size, ((const cuMemUnmap_params *)call->functionParams)->size);
    if (call_succeeded(call) && release.address)
        events_add_release(&release);
}

void allocations_end_context(CUcontext handle)
{
    Wire__Release release = WIRE__RELEASE__INIT;
    release.time_ns = clock_epoch_ns();
    SET_UNLESS_ZERO(&release, context, (uintptr_t)handle);
    events_add_release(&release);
}

#define ALLOCATES(function, after) [CUPTI_DRIVER_TRACE_CBID_##function] = { NULL, after }
#define FREES(function) [CUPTI_DRIVER_TRACE_CBID_##function] = { before_free, after_free }

struct hook_pair allocations_hooks_for(CUpti_CallbackId id)
{
    static const struct hook_pair HOOKS[] = {
        ALLOCATES(cuMemAlloc_v2, after_alloc),
        ALLOCATES(cuMemAllocManaged, after_alloc),
        ALLOCATES(cuMemAllocPitch_v2, after_alloc_pitch),
        ALLOCATES(cuMemAllocHost_v2, after_alloc_host),
        ALLOCATES(cuMemHostAlloc, after_alloc_host),
        ALLOCATES(cuMemHostRegister, after_register),
        ALLOCATES(cuMemHostRegister_v2, after_register),
        ALLOCATES(cuMemAllocAsync, after_alloc_async),
        ALLOCATES(cuMemAllocAsync_ptsz, after_alloc_async),
        ALLOCATES(cuMemAllocFromPoolAsync, after_alloc_from_pool),
        ALLOCATES(cuMemAllocFromPoolAsync_ptsz, after_alloc_from_pool),
        ALLOCATES(cuMemMap, after_map),
        ALLOCATES(cuIpcOpenMemHandle, after_import),
        ALLOCATES(cuIpcOpenMemHandle_v2, after_import),
        ALLOCATES(cuMemPoolImportPointer, after_import),
        ALLOCATES(cuExternalMemoryGetMappedBuffer, after_import),
        ALLOCATES(cuGraphAddMemAllocNode, after_add_alloc_node),
        ALLOCATES(cuGraphAddNode, after_add_node),
        ALLOCATES(cuGraphAddNode_v2, after_add_node),
        FREES(cuMemFree_v2),
        FREES(cuMemFreeHost),
        FREES(cuMemHostUnregister),
        FREES(cuMemFreeAsync),
        FREES(cuMemFreeAsync_ptsz),
        FREES(cuMemUnmap),
        FREES(cuIpcCloseMemHandle),
    };
    return id < LENGTH_OF(HOOKS) ? HOOKS[id] : (struct hook_pair){ 0 };
}
