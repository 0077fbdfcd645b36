/* CUPTI also records the injector's own copies. Only those whose call was seen here, or that ran in a graph, are kept.
 */
#include "injector/timeline/copies.h"

#include "common/cuda_driver.h"
#include "common/macros.h"
#include "injector/diagnostics.h"
#include "injector/threads.h"
#include "injector/timeline/events.h"
#include "injector/timeline/ranges.h"

enum {
    REMEMBERED_CALLS = 1 << 18,
    /* No record comes this many calls late. Ids wrap, so a call that seems newer still is an old one. */
    LATEST_RECORD_CALLS = 1 << 26,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* By correlation id, which CUPTI counts up. One call can have several records or none, so they are only overwritten. */
static struct copy_call {
    uint32_t correlation_id;
    uint32_t trace;
    uint64_t range_id;
} calls[REMEMBERED_CALLS];

int copies_start(struct failure *why)
{
    diagnostics_add(DIAGNOSTIC(INFO, .cause = "old_cupti", .count = cupti.misses_batches), CUPTI_MISSES_BATCHES);
    return cupti_check(cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY)
                           ?: cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY2)
                           ?: cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET),
                       "have CUPTI time copies", why);
}

void copies_stop(void)
{
    cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_MEMCPY);
    cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_MEMCPY2);
    cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_MEMSET);
}

/* Not after the call, because the record of a copy that waits can be read before then. */
static void before_copy(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    HOLD(&lock);
    calls[call->correlationId % REMEMBERED_CALLS] =
        (struct copy_call){ call->correlationId, events_trace(), ranges_current() };
}

static void after_copy(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id, (void)call;
}

#define BOTH(id, suffix) [id] = true, [id##suffix] = true
#define WAITING(function) BOTH(CUPTI_DRIVER_TRACE_CBID_##function, _ptds)
#define QUEUED(function) BOTH(CUPTI_DRIVER_TRACE_CBID_##function, _ptsz)

struct hook_pair copies_hooks_for(CUpti_CallbackId id)
{
    static const bool COPIES[] = {
        WAITING(cuMemcpy),
        WAITING(cuMemcpyPeer),
        WAITING(cuMemcpyHtoD_v2),
        WAITING(cuMemcpyDtoH_v2),
        WAITING(cuMemcpyDtoD_v2),
        WAITING(cuMemcpyDtoA_v2),
        WAITING(cuMemcpyAtoD_v2),
        WAITING(cuMemcpyHtoA_v2),
        WAITING(cuMemcpyAtoH_v2),
        WAITING(cuMemcpyAtoA_v2),
        WAITING(cuMemcpy2D_v2),
        WAITING(cuMemcpy2DUnaligned_v2),
        WAITING(cuMemcpy3D_v2),
        WAITING(cuMemcpy3DPeer),
        WAITING(cuMemsetD8_v2),
        WAITING(cuMemsetD16_v2),
        WAITING(cuMemsetD32_v2),
        WAITING(cuMemsetD2D8_v2),
        WAITING(cuMemsetD2D16_v2),
        WAITING(cuMemsetD2D32_v2),
        QUEUED(cuMemcpyAsync),
        QUEUED(cuMemcpyPeerAsync),
        QUEUED(cuMemcpyHtoDAsync_v2),
        QUEUED(cuMemcpyDtoHAsync_v2),
        QUEUED(cuMemcpyDtoDAsync_v2),
        QUEUED(cuMemcpyHtoAAsync_v2),
        QUEUED(cuMemcpyAtoHAsync_v2),
        QUEUED(cuMemcpy2DAsync_v2),
        QUEUED(cuMemcpy3DAsync_v2),
        QUEUED(cuMemcpy3DPeerAsync),
        QUEUED(cuMemcpyBatchAsync),
        QUEUED(cuMemcpyBatchAsync_v2),
        QUEUED(cuMemcpy3DBatchAsync),
        QUEUED(cuMemcpy3DBatchAsync_v2),
        QUEUED(cuMemsetD8Async),
        QUEUED(cuMemsetD16Async),
        QUEUED(cuMemsetD32Async),
        QUEUED(cuMemsetD2D8Async),
        QUEUED(cuMemsetD2D16Async),
        QUEUED(cuMemsetD2D32Async),
    };
    bool is_copy = id < LENGTH_OF(COPIES) && COPIES[id];
    return is_copy ? (struct hook_pair){ before_copy, after_copy } : (struct hook_pair){ 0 };
}

/* Returns false for a copy of ours. One whose call may have been overwritten is kept, with no range. */
static bool find_call(uint32_t correlation_id, uint64_t *range_id)
{
    HOLD(&lock);
    const struct copy_call *call = &calls[correlation_id % REMEMBERED_CALLS];
    *range_id = call->correlation_id == correlation_id ? call->range_id : 0;
    return call->correlation_id && call->trace == events_trace() &&
           call->correlation_id - correlation_id < LATEST_RECORD_CALLS;
}

static char *memory_name(unsigned kind)
{
    static char *const NAMES[] = {
        [CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE] = "pageable",
        [CUPTI_ACTIVITY_MEMORY_KIND_PINNED] = "pinned",
        [CUPTI_ACTIVITY_MEMORY_KIND_DEVICE] = "device",
        [CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC] = "device",
        [CUPTI_ACTIVITY_MEMORY_KIND_ARRAY] = "array",
        [CUPTI_ACTIVITY_MEMORY_KIND_MANAGED] = "managed",
        [CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC] = "managed",
    };
    return kind < LENGTH_OF(NAMES) ? NAMES[kind] : NULL;
}

static char *direction_name(unsigned kind)
{
    static char *const NAMES[] = {
        [CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN] = "unknown",
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOD] = "host_to_device",
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOA] = "host_to_device",
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOH] = "device_to_host",
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOH] = "device_to_host",
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOD] = "device_to_device",
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOA] = "device_to_device",
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOD] = "device_to_device",
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOA] = "device_to_device",
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOH] = "host_to_host",
        [CUPTI_ACTIVITY_MEMCPY_KIND_PTOP] = "peer",
    };
    return NAMES[kind < LENGTH_OF(NAMES) ? kind : CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN];
}

/* What the three kinds of record have in common, each at its own offsets. */
struct placement {
    uint64_t bytes, start_ns, end_ns;
    uint32_t device, stream, correlation_id, graph_id;
};

#define PLACEMENT(record)                                                                                         \
    ((struct placement){ (record)->bytes, (record)->start, (record)->end, (record)->deviceId, (record)->streamId, \
                         (record)->correlationId, (record)->graphId })

#define SET_DEVICE(copy, field, ordinal) ((copy)->has_##field = devices_get((copy)->field = (ordinal)) != NULL)

static void add_copy(Wire__Copy *copy, struct placement placement)
{
    uint64_t range_id = 0;
    if (!placement.graph_id && !find_call(placement.correlation_id, &range_id))
        return;
    copy->size = placement.bytes;
    copy->has_stream = true;
    copy->stream = placement.stream;
    SET_DEVICE(copy, device_id, placement.device);
    SET_UNLESS_ZERO(copy, graph_id, placement.graph_id);
    SET_UNLESS_ZERO(copy, range_id, range_id);
    SET_UNLESS_ZERO(copy, start_ns, placement.start_ns);
    SET_UNLESS_ZERO(copy, end_ns, placement.end_ns);
    events_add_copy(copy);
}

static Wire__Copy describe_direction(unsigned kind, unsigned source_kind, unsigned destination_kind)
{
    Wire__Copy copy = WIRE__COPY__INIT;
    copy.kind = direction_name(kind);
    copy.source = memory_name(source_kind);
    copy.destination = memory_name(destination_kind);
    return copy;
}

/* Later versions of these records only add fields. */
static void read_copy(const CUpti_ActivityMemcpy5 *record)
{
    Wire__Copy copy = describe_direction(record->copyKind, record->srcKind, record->dstKind);
    add_copy(&copy, PLACEMENT(record));
}

static void read_peer_copy(const CUpti_ActivityMemcpyPtoP4 *record)
{
    Wire__Copy copy = describe_direction(record->copyKind, record->srcKind, record->dstKind);
    SET_DEVICE(&copy, source_device_id, record->srcDeviceId);
    SET_DEVICE(&copy, destination_device_id, record->dstDeviceId);
    add_copy(&copy, PLACEMENT(record));
}

static void read_memset(const CUpti_ActivityMemset4 *record)
{
    Wire__Copy copy = WIRE__COPY__INIT;
    copy.kind = "memset";
    copy.destination = memory_name(record->memoryKind);
    copy.has_value = true;
    copy.value = record->value;
    add_copy(&copy, PLACEMENT(record));
}

void copies_take_record(const CUpti_Activity *record)
{
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        read_copy((const void *)record);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        read_peer_copy((const void *)record);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        read_memset((const void *)record);
}
