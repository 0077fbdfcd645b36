/* The host's end of one ring. It makes no CUDA call, and trusts nothing in the shared memory. */
#pragma once

#include <stdbool.h>

#include "injector/probes/ring_layout.h"
#include "proto/access.h"

struct ring_cell {
    uint32_t words[3];
    uint32_t last_word;
};

struct ring {
    struct ring_cell *cells;
    struct ring_host_cursor *cursor;
    uint32_t cell_shift;
    uint32_t position;
    uint32_t heartbeat;
    uint32_t stuck_position;
    int64_t stuck_since_ns; /* 0 unless the reader is waiting at what may be a hole. */
};

/*
 * Appends whole records to the batch, and their launches' tags to `tags`, until none is ready or the batch is full.
 * Then frees their cells and beats the heart. Returns how many it read.
 */
uint32_t ring_read(struct ring *ring, struct access_batch *batch, uint32_t *tags);

/* Whether a batch of the largest size may have no room for another record. */
bool ring_batch_is_full(const struct access_batch *batch);

/*
 * For a ring that gave no record: passes over cells that were reserved and will never be written, after a grace.
 * Such cells are left by warps that stopped waiting for the reader, and by a fault, after which `writers_died`.
 */
void ring_pass_hole(struct ring *ring, int64_t now_ns, bool writers_died);
