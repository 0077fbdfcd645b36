/* Takes CUPTI's activity buffers. They are read on the collector's thread, which may call the driver. */
#include "injector/activity.h"

#include <utlist.h>

#include "injector/diagnostics.h"
#include "injector/launches.h"
#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/timeline/timeline.h"
#include "injector/uplink.h"

enum {
    BUFFER_BYTES = 64 << 10,
    MOST_BUFFERS = 4096,
    /* One running kernel holds back every record in its buffer, so this many in each round get a buffer each. */
    LONE_RECORDS = 32,
    LONE_RECORD_BYTES = 1024,
    /* Far more than a program makes between our asking for records and the start of a recording. */
    EARLY_CALLS = 1 << 16,
};

/* Apart from the records, which another profiler that takes over CUPTI's callbacks may pass to free(). */
struct activity_buffer {
    uint8_t *records;
    size_t valid_bytes;
    struct activity_buffer *prev, *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct activity_buffer *unread;
static atomic_int buffer_count;
static atomic_int lent_this_round;
static _Atomic uint64_t unkept_records;

/* The correlation ids of the nearest ignored calls on either side of the recording, or 0. */
static _Atomic uint32_t last_early_call, first_late_call;
static atomic_bool is_ending;

static void CUPTIAPI lend_buffer(uint8_t **records, size_t *size, size_t *most_records)
{
    bool is_lone = lent_this_round++ < LONE_RECORDS && buffer_count < MOST_BUFFERS / 2;
    size_t bytes = is_lone ? LONE_RECORD_BYTES : BUFFER_BYTES;
    *records = buffer_count < MOST_BUFFERS ? calloc(1, bytes) : NULL;
    *size = *records ? bytes : 0;
    buffer_count += *records != NULL;
    *most_records = is_lone;
}

/* Start with `record` at NULL. Returns false after the last. */
static bool next_record(uint8_t *records, size_t valid_bytes, CUpti_Activity **record)
{
    return cupti.cuptiActivityGetNextRecord(records, valid_bytes, record) == CUPTI_SUCCESS;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *records, size_t size, size_t valid_bytes)
{
    (void)context, (void)stream, (void)size;
    if (!records)
        return;
    struct activity_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) {
        for (CUpti_Activity *record = NULL; next_record(records, valid_bytes, &record);)
            unkept_records++;
        buffer_count--;
        free(records);
        return;
    }
    *buffer = (struct activity_buffer){ .records = records, .valid_bytes = valid_bytes };
    HOLD(&lock);
    DL_APPEND(unread, buffer);
}

static struct activity_buffer *take_unread(void)
{
    HOLD(&lock);
    return TAKE(unread);
}

static void buffer_free(struct activity_buffer *buffer)
{
    free(buffer->records);
    free(buffer);
    buffer_count--;
}

static void drop_unread(void)
{
    struct activity_buffer *list = take_unread(), *buffer, *next;
    DL_FOREACH_SAFE(list, buffer, next)
        buffer_free(buffer);
    unkept_records = 0;
}

int activity_start(struct failure *why)
{
    drop_unread();
    return cupti_check(cupti.cuptiActivityRegisterCallbacks(lend_buffer, take_buffer)
                           ?: cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL),
                       "have CUPTI time kernels", why);
}

void activity_stop(void)
{
    cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    timeline_stop_records();
    cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &(size_t){ 0 });
    drop_unread();
    is_ending = false;
}

void activity_forget_calls(void)
{
    last_early_call = 0;
}

static bool is_early(uint32_t correlation_id, uint32_t last)
{
    return last && last - correlation_id < EARLY_CALLS;
}

static bool is_late(uint32_t correlation_id, uint32_t first)
{
    return first && (int32_t)(correlation_id - first) >= 0;
}

void activity_ignore_call(uint32_t correlation_id)
{
    bool comes_after = is_ending;
    _Atomic uint32_t *bound = comes_after ? &first_late_call : &last_early_call;
    for (uint32_t known = *bound; !(comes_after ? is_late : is_early)(correlation_id, known);)
        if (atomic_compare_exchange_weak(bound, &known, correlation_id))
            break;
}

void activity_note_recording_ends(void)
{
    first_late_call = 0;
    is_ending = true;
}

static bool is_ignored(uint32_t correlation_id)
{
    return correlation_id &&
           (is_early(correlation_id, last_early_call) || (is_ending && is_late(correlation_id, first_late_call)));
}

static const char *explain_untraced_graph(void)
{
    return settings.mode == MODE_IDLE
               ? "its graph was instantiated before the attach, or cannot be traced. To trace such graphs, start the "
                 "program with gputrace run --paused"
               : "it ran in a conditional node, or in a graph that cannot be traced";
}

static enum skip_reason explain_unseen(const struct launch *launch, bool is_in_graph)
{
    const struct kernel *kernel = launch->kernel;
    if (!settings_instrument())
        return SKIP_NONE;
    if (kernel->obstacle.reason == SKIP_NOT_SELECTED || !interval_holds(settings.selection.seq, launch->seq))
        return SKIP_NOT_SELECTED;
    enum skip_reason reason = is_in_graph ? SKIP_GRAPH : SKIP_NOT_INTERCEPTED;
    skip_report(reason, kernel->name,
                is_in_graph ? explain_untraced_graph() : "it was not launched by a call that gputrace intercepts");
    return reason;
}

static void count_lost_launches(uint64_t count)
{
    diagnostics_add(DIAGNOSTIC(ERROR, .cause = "launches_lost", .count = count),
                    "launches or copies came faster than they could be stored, and some have no row or no times");
}

static void add_unseen_launch(const CUpti_ActivityKernel9 *record, struct launch_timing timing)
{
    struct launch launch = {
        .connection = uplink_connection(),
        .kernel = kernels_get_by_name(record->name ?: "unknown"),
        .device = devices_get(record->deviceId),
        .shape = { { record->gridX, record->gridY, record->gridZ },
                   { record->blockX, record->blockY, record->blockZ } },
        .has_ended = true,
        .timing = timing,
    };
    if (launch.kernel) {
        launch.seq = launches_take_seq();
        launch.skip_reason = explain_unseen(&launch, record->graphId);
    }
    if (!launch.kernel || !launches_add(&launch))
        count_lost_launches(1);
}

/* Later versions of the record only add fields. */
static void read_kernel_record(const CUpti_ActivityKernel9 *record)
{
    struct launch_timing timing = {
        .start_ns = record->start,
        .end_ns = record->end,
        .stream = record->streamId,
        .graph_id = record->graphId,
        .shared_bytes = record->staticSharedMemory + record->dynamicSharedMemory,
    };
    if (!launches_end((struct launch_key){ record->correlationId, record->graphNodeId }, timing) &&
        !is_ignored(record->correlationId))
        add_unseen_launch(record, timing);
}

void activity_poll(bool forced)
{
    cupti.cuptiActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    lent_this_round = 0;
    struct activity_buffer *list = take_unread(), *buffer, *next;
    DL_FOREACH_SAFE(list, buffer, next) {
        for (CUpti_Activity *record = NULL; next_record(buffer->records, buffer->valid_bytes, &record);)
            if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
                read_kernel_record((const void *)record);
            else
                timeline_take_record(record);
        buffer_free(buffer);
    }
    size_t dropped = 0;
    cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped);
    count_lost_launches(dropped + atomic_exchange(&unkept_records, 0));
}
