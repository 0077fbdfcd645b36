/* Queues events, and sends them in batches. A range that ends before it is sent takes one event, and not two. */
#include "injector/timeline/events.h"

#include <stdatomic.h>
#include <string.h>
#include <utlist.h>

#include "common/macros.h"
#include "injector/diagnostics.h"
#include "injector/forks.h"
#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/uplink.h"

enum {
    QUEUE_BYTES = 16 << 20,
    BATCH_EVENTS = 1024,
};

struct event {
    Wire__Event wire;
    union {
        Wire__Range range;
        Wire__Copy copy;
        Wire__Allocation allocation;
        Wire__Release release;
    } body;
    struct call_site *site;
    size_t bytes;
    struct event *prev, *next;
    char name[];
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t emptied;
    struct event *events;
    struct event *parents_events; /* So that a leak checker in a child does not blame the program. */
    size_t bytes;
    uint64_t round;
    bool is_started;
    atomic_bool is_stopped;
    _Atomic uint32_t restarts;
    bool is_stalled; /* A wait for room has failed in this round. */
    _Atomic uint64_t ranges_lost, copies_lost, allocations_lost;
} queue = { .lock = PTHREAD_MUTEX_INITIALIZER, .emptied = PTHREAD_COND_INITIALIZER };

void events_count_lost(Wire__Event__BodyCase kind)
{
    if (kind == WIRE__EVENT__BODY_RANGE)
        queue.ranges_lost++;
    else if (kind == WIRE__EVENT__BODY_COPY)
        queue.copies_lost++;
    else
        queue.allocations_lost++;
}

static struct event *event_new(Wire__Event__BodyCase kind, const void *message, size_t size, const char *name)
{
    size_t name_bytes = name ? strlen(name) + 1 : 0;
    struct event *event = malloc(sizeof *event + name_bytes);
    if (!event) {
        events_count_lost(kind);
        return NULL;
    }
    *event = (struct event){ .wire = WIRE__EVENT__INIT, .bytes = sizeof *event + name_bytes };
    event->wire.body_case = kind;
    /* The members of a oneof share one pointer. */
    event->wire.range = memcpy(&event->body, message, size);
    if (name)
        event->body.range.name = memcpy(event->name, name, name_bytes);
    return event;
}

/* These five need the lock. */

static bool is_full(void)
{
    return queue.bytes > QUEUE_BYTES;
}

static void append(struct event *event)
{
    DL_APPEND(queue.events, event);
    queue.bytes += event->bytes;
}

static void take_out(struct event *event)
{
    DL_DELETE(queue.events, event);
    queue.bytes -= event->bytes;
}

static void discard(struct event *event)
{
    take_out(event);
    free(event);
}

static void wait_for_room(void)
{
    if (!is_full() || !queue.is_started)
        return;
    int64_t deadline_ns = clock_monotonic_ns() + settings.stall_ms * NS_PER_MS;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    while (is_full() && !queue.is_stalled && uplink_is_open())
        if (!condition_wait_until(&queue.emptied, &queue.lock, deadline_ns))
            queue.is_stalled = is_full();
    pthread_setcancelstate(cancel_state, NULL);
}

static void add_if_room(struct event *event)
{
    if (!event)
        return;
    HOLD(&queue.lock);
    wait_for_room();
    if (!is_full() && !queue.is_stopped) {
        append(event);
        return;
    }
    events_count_lost(event->wire.body_case);
    free(event);
}

/* For events whose number is bounded in another way. */
static struct range_ticket add_always(struct event *event)
{
    HOLD(&queue.lock);
    bool was_full = is_full();
    if (event && !queue.is_stopped)
        append(event);
    else
        free(TAKE(event));
    return (struct range_ticket){ event, queue.round, was_full };
}

/* An open range always has room, so that the one around the first launch outlasts a flood before it. */
struct range_ticket events_open_range(const Wire__Range *range)
{
    return add_always(event_new(WIRE__EVENT__BODY_RANGE, range, sizeof *range, range->name));
}

static bool close_in_queue(const Wire__Range *range, struct range_ticket ticket)
{
    HOLD(&queue.lock);
    if (ticket.was_full)
        wait_for_room();
    if (!ticket.event || ticket.round != queue.round)
        return false;
    SET_UNLESS_ZERO(&ticket.event->body.range, end_ns, range->end_ns);
    if (ticket.was_full) {
        discard(ticket.event);
        queue.ranges_lost++;
    }
    return true;
}

void events_close_range(const Wire__Range *range, struct range_ticket ticket)
{
    if (!close_in_queue(range, ticket))
        add_if_room(event_new(WIRE__EVENT__BODY_RANGE, range, sizeof *range, range->name));
}

void events_add_allocation(const Wire__Allocation *allocation, struct call_site *site)
{
    struct event *event = event_new(WIRE__EVENT__BODY_ALLOCATION, allocation, sizeof *allocation, NULL);
    if (event)
        event->site = site;
    add_if_room(event);
}

void events_add_release(const Wire__Release *release)
{
    struct event *event = event_new(WIRE__EVENT__BODY_RELEASE, release, sizeof *release, NULL);
    /* A context ends under the driver's locks, where we must not wait. */
    if (release->has_context)
        add_always(event);
    else
        add_if_room(event);
}

static bool is_half_full(void)
{
    HOLD(&queue.lock);
    return queue.bytes > QUEUE_BYTES / 2;
}

void events_add_copy(const Wire__Copy *copy)
{
    add_always(event_new(WIRE__EVENT__BODY_COPY, copy, sizeof *copy, NULL));
    if (is_half_full())
        events_send();
}

static struct event *take_all(void)
{
    HOLD(&queue.lock);
    queue.bytes = 0;
    queue.round++;
    queue.is_stalled = false;
    pthread_cond_broadcast(&queue.emptied);
    return TAKE(queue.events);
}

/* Sends and frees the first events of the list, and returns the rest. */
static struct event *send_batch(struct event *list)
{
    Wire__Event *events[BATCH_EVENTS];
    Wire__Timeline batch = WIRE__TIMELINE__INIT;
    batch.events = events;
    for (; list && batch.n_events < LENGTH_OF(events); list = list->next) {
        if (list->site)
            SET_UNLESS_ZERO(&list->body.allocation, call_site_id, call_site_send(list->site));
        events[batch.n_events++] = &list->wire;
    }
    uplink_wait_for_room();
    uplink_send(&ENVELOPE(TIMELINE, timeline, &batch));
    for (size_t i = 0; i < batch.n_events; i++)
        free(events[i]);
    return list;
}

void events_send(void)
{
    for (struct event *list = take_all(); list;)
        list = send_batch(list);
    diagnostics_add(DIAGNOSTIC(ERROR, .cause = "ranges_lost", .count = atomic_exchange(&queue.ranges_lost, 0)),
                    "NVTX ranges have no row or no end: too many were open at once, came before CUDA started, or came "
                    "faster than they could be stored");
    diagnostics_add(DIAGNOSTIC(ERROR, .cause = "copies_lost", .count = atomic_exchange(&queue.copies_lost, 0)),
                    "copies have no row, for lack of memory");
    diagnostics_add(
        DIAGNOSTIC(ERROR, .cause = "allocations_lost", .count = atomic_exchange(&queue.allocations_lost, 0)),
        "allocations or frees could not be stored, so `allocations` and `allocation_id` are incomplete");
}

void events_start(void)
{
    HOLD(&queue.lock);
    queue.is_started = true;
    if (!queue.is_stopped)
        return;
    while (queue.events)
        discard(queue.events);
    queue.round++;
    queue.ranges_lost = queue.copies_lost = queue.allocations_lost = 0;
    queue.restarts++;
    queue.is_stopped = false;
}

void events_wait_for_start(void)
{
    HOLD(&queue.lock);
    if (!queue.is_started)
        queue.is_stopped = true;
}

uint32_t events_trace(void)
{
    return queue.is_stopped ? 0 : queue.restarts + 1;
}

void events_stop(void)
{
    HOLD(&queue.lock);
    queue.is_stopped = true;
}

static void set_ended_ranges_aside(void)
{
    struct event *event, *next;
    DL_FOREACH_SAFE(queue.events, event, next) {
        if (!event->body.range.has_end_ns)
            continue;
        take_out(event);
        LL_PREPEND(queue.parents_events, event);
    }
}

/* As for a new trace, to which the open ranges are sent again. */
static void abandon_queue(void)
{
    queue.events = NULL;
    queue.bytes = 0;
    queue.round++;
    queue.restarts++;
}

/* A child that can still use CUDA has a trace of its own, which starts in the ranges that are open. */
static void renew_in_child(void)
{
    queue.emptied = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    queue.is_stopped = queue.is_stopped || queue.is_started;
    queue.ranges_lost = 0;
    if (!forks_renew_mutex(&queue.lock))
        abandon_queue();
    else if (!queue.is_started)
        set_ended_ranges_aside();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, renew_in_child);
}
