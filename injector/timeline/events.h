/* The bounded queue of the timeline's events, from any thread to the collector's. It works before tracing starts. */
#pragma once

#include <stdbool.h>

#include "injector/timeline/call_sites.h"
#include "proto/gputrace.pb-c.h"

/* Sets an optional field of a message, in which 0 stands for absent. */
#define SET_UNLESS_ZERO(message, field, value) ((message)->has_##field = ((message)->field = (value)) != 0)

/* Names a range's event for as long as that is in the queue. */
struct range_ticket {
    struct event *event;
    uint64_t round;
    bool was_full; /* It may stay in the queue only while it is open. */
};

/* From now on a thread that finds the queue full waits for room, no longer than the daemon may stall. */
void events_start(void);

/* For a process that waits to be attached: nothing is queued before the first start. */
void events_wait_for_start(void);

/* Numbers the trace that events now go to, or is 0 while they are dropped. */
uint32_t events_trace(void);

/* These copy the message, whose strings must be static, but for a range's name. What finds no room is counted. */
struct range_ticket events_open_range(const Wire__Range *range);
void events_close_range(const Wire__Range *range, struct range_ticket ticket);
void events_add_allocation(const Wire__Allocation *allocation, struct call_site *site);
void events_add_release(const Wire__Release *release);

void events_count_lost(Wire__Event__BodyCase kind);

/* These are the collector's. */
void events_add_copy(const Wire__Copy *copy);
void events_send(void);
/* Later events are dropped, until the next start. */
void events_stop(void);
