/* The table of pending launches. */
#include "injector/launches.h"

#include <utlist.h>

#include "injector/diagnostics.h"
#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/uplink.h"
#include "injector/wire_launch.h"

enum {
    TAG_COUNT = 1 << RING_TAG_BITS,
    MOST_PENDING = TAG_COUNT / 2,
};

static struct {
    pthread_mutex_t lock;
    struct launch *running;   /* By correlation id. */
    struct launch *streaming; /* By tag. */
    struct launch *ended;     /* A list. */
    uint32_t pending_count;
    uint64_t next_seq;
    uint32_t next_tag;
    _Atomic uint64_t records_delivered;
} table = { .lock = PTHREAD_MUTEX_INITIALIZER };

static bool streams(const struct launch *launch)
{
    return launch->is_instrumented && settings_collect(COLLECT_ACCESSES);
}

static struct launch *find_running(uint32_t correlation_id)
{
    struct launch *launch;
    HASH_FIND(by_correlation, table.running, &correlation_id, sizeof correlation_id, launch);
    return launch;
}

static struct launch *find_streaming(uint32_t tag)
{
    struct launch *launch;
    HASH_FIND(by_tag, table.streaming, &tag, sizeof tag, launch);
    return launch;
}

static bool assign_tag(struct launch *launch)
{
    do
        launch->tag = table.next_tag++ % TAG_COUNT;
    while (find_streaming(launch->tag));
    HASH_ADD(by_tag, table.streaming, tag, sizeof launch->tag, launch);
    return launch->by_tag.tbl;
}

static void release_tag(struct launch *launch)
{
    if (streams(launch))
        HASH_DELETE(by_tag, table.streaming, launch);
}

static bool insert(struct launch *launch)
{
    if (table.pending_count == MOST_PENDING || (streams(launch) && !assign_tag(launch)))
        return false;
    if (launch->has_ended) {
        DL_APPEND(table.ended, launch);
        return true;
    }
    HASH_ADD(by_correlation, table.running, correlation_id, sizeof launch->correlation_id, launch);
    if (!launch->by_correlation.tbl)
        release_tag(launch);
    return launch->by_correlation.tbl;
}

bool launches_add(const struct launch *launch, uint32_t *tag)
{
    struct launch *copy = malloc(sizeof *copy);
    if (!copy)
        return false;
    *copy = *launch;
    HOLD(&table.lock);
    if (!insert(copy)) {
        free(copy);
        return false;
    }
    table.pending_count++;
    copy->seq = table.next_seq++;
    *tag = copy->tag;
    return true;
}

void launches_cancel(uint32_t correlation_id)
{
    HOLD(&table.lock);
    struct launch *launch = find_running(correlation_id);
    if (!launch)
        return;
    HASH_DELETE(by_correlation, table.running, launch);
    release_tag(launch);
    table.pending_count--;
    table.next_seq -= launch->seq + 1 == table.next_seq;
    if (launch->is_instrumented)
        slots_return(launch->context->slots, launch->slot);
    launch_free(launch);
}

static void move_to_ended(struct launch *launch)
{
    HASH_DELETE(by_correlation, table.running, launch);
    DL_APPEND(table.ended, launch);
}

bool launches_end(uint32_t correlation_id, struct launch_timing timing)
{
    HOLD(&table.lock);
    struct launch *launch = find_running(correlation_id);
    if (!launch)
        return false;
    launch->has_ended = true;
    launch->timing = timing;
    move_to_ended(launch);
    return true;
}

static void send_chunk(struct launch *launch, uint32_t record_count, struct bytes chunk)
{
    if (!launch->is_announced)
        wire_launch_announce(launch);
    launch->is_announced = true;
    Wire__Chunk wire = WIRE__CHUNK__INIT;
    wire.kind = WIRE__CHUNK__KIND__ACCESSES;
    wire.launch_seq = launch->seq;
    wire.record_count = record_count;
    wire.data = (ProtobufCBinaryData){ chunk.size, (uint8_t *)chunk.data };
    uplink_send(ENVELOPE(CHUNK, chunk, &wire));
    launch->records_stored += record_count;
}

void launches_deliver_chunk(uint32_t tag, uint32_t record_count, struct bytes chunk)
{
    uplink_wait_for_room();
    /* Held while the chunk is queued, so that it cannot follow the message that finishes its launch. */
    HOLD(&table.lock);
    table.records_delivered += record_count;
    struct launch *launch = find_streaming(tag);
    if (!launch)
        diagnostics_add(DIAGNOSTIC(ERROR, .cause = "records_late", .count = record_count),
                        "records arrived after their launch had been given up, and were not stored");
    else if (chunk.size)
        send_chunk(launch, record_count, chunk);
    else
        launch->records_unencoded += record_count;
}

uint64_t launches_records_delivered(void)
{
    return table.records_delivered;
}

bool launches_are_running(const struct context *context)
{
    HOLD(&table.lock);
    const struct launch *launch = table.running;
    while (launch && context && launch->context != context)
        launch = launch->by_correlation.next;
    return launch;
}

void launches_abandon(const struct context *context)
{
    HOLD(&table.lock);
    struct launch *launch, *next;
    HASH_ITER(by_correlation, table.running, launch, next)
        if (!context || launch->context == context)
            move_to_ended(launch);
}

struct launch *launches_take_ended(void)
{
    HOLD(&table.lock);
    return TAKE(table.ended);
}

bool launch_is_drained(const struct launch *launch)
{
    HOLD(&table.lock);
    return launch->records_stored + launch->records_unencoded + launch->records.dropped >= launch->records.produced;
}

void launches_finish(struct launch *list)
{
    struct launch *launch;
    DL_FOREACH(list, launch) {
        HOLD(&table.lock);
        release_tag(launch);
        table.pending_count--;
    }
    wire_launch_finish(list);
}

void launch_free(struct launch *launch)
{
    buffer_release(&launch->counts);
    free(launch);
}
