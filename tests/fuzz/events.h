/* Inputs that are lists of numbered frames, as a capture is between its header and its checksum. */
#pragma once

#include "client/capture/capture.h"
#include "tests/fuzz/fuzz.h"

enum {
    MOST_EVENTS = 128
};

struct events {
    struct capture_event all[MOST_EVENTS + 1]; /* One more, for a mutation to add. */
    size_t count;
};

/* Borrows the input, and leaves out whatever follows its last whole event. */
struct events events_split(const uint8_t *data, size_t size);

/* Returns the size, or 0 if they do not fit. `out` may be what they borrow. */
size_t events_join(const struct events *events, uint8_t *out, size_t max_size);

typedef void payload_mutator(uint32_t connection, struct buffer *payload);

/* For a target's custom mutator. It also adds, removes and renumbers events. */
size_t events_mutate(uint8_t *data, size_t size, size_t max_size, unsigned seed, payload_mutator *mutate);

/* A payload_mutator for frames. */
void event_mutate_envelope(uint32_t connection, struct buffer *payload);
