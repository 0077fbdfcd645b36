/* Mutates lists of events, and keeps their framing whole. */
#include "tests/fuzz/events.h"

#include <endian.h>
#include <string.h>

enum {
    RICH_EVENT_BYTES = 128
};

struct events events_split(const uint8_t *data, size_t size)
{
    struct events events = { 0 };
    struct capture_reader reader = { .rest = { data, size } };
    while (events.count < MOST_EVENTS && capture_reader_next(&reader, &events.all[events.count]))
        events.count++;
    return events;
}

size_t events_join(const struct events *events, uint8_t *out, size_t max_size)
{
    AUTO(buffer_release) struct buffer joined = { 0 };
    for (const struct capture_event *event = events->all; event < events->all + events->count; event++) {
        uint32_t head[] = { htole32(event->connection), htole32((uint32_t)event->payload.size) };
        append(&joined, head, sizeof head);
        append(&joined, event->payload.data, event->payload.size);
    }
    if (!joined.size || joined.size > max_size)
        return 0;
    memcpy(out, joined.data, joined.size);
    return joined.size;
}

static void insert_anywhere(struct events *events, struct capture_event event)
{
    size_t place = pick_below(events->count + 1);
    memmove(&events->all[place + 1], &events->all[place], (events->count++ - place) * sizeof event);
    events->all[place] = event;
}

/* By size, up to a point, since most events are greetings and farewells with little in them. */
static struct capture_event *pick_event(struct events *events)
{
    for (;;) {
        struct capture_event *event = &events->all[pick_below(events->count)];
        if (event->payload.size >= pick_below(RICH_EVENT_BYTES))
            return event;
    }
}

void event_mutate_envelope(uint32_t connection, struct buffer *payload)
{
    (void)connection;
    mutate_envelope(payload);
}

size_t events_mutate(uint8_t *data, size_t size, size_t max_size, unsigned seed, payload_mutator *mutate)
{
    srandom(seed);
    struct events events = events_split(data, size);
    if (!events.count || one_in(50))
        return LLVMFuzzerMutate(data, size, max_size);
    AUTO(buffer_release) struct buffer payload = { 0 };
    struct capture_event *event = pick_event(&events);
    if (one_in(20)) {
        insert_anywhere(&events, *event);
    } else if (one_in(20)) {
        memmove(event, event + 1, (&events.all[--events.count] - event) * sizeof *event);
    } else if (one_in(30)) {
        event->connection ^= 1U << pick_below(4);
    } else {
        append(&payload, event->payload.data, event->payload.size);
        mutate(event->connection, &payload);
        event->payload = buffer_bytes(&payload);
    }
    return events_join(&events, data, max_size);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other, size_t other_size,
                                 uint8_t *out, size_t max_size, unsigned seed)
{
    srandom(seed);
    struct events events = events_split(data, size), others = events_split(other, other_size);
    /* libFuzzer crosses as often as it mutates, unless it is refused, and most crossings only break the order. */
    if (!others.count || !one_in(8))
        return 0;
    insert_anywhere(&events, others.all[pick_below(others.count)]);
    return events_join(&events, out, max_size);
}
