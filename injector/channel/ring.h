/* The host's end of one ring. It makes no CUDA call, and trusts nothing in the shared memory. */
#pragma once

#include <stdbool.h>

#include "common/records.h"
#include "injector/probes/ring_layout.h"
#include "proto/access_chunk.h"

struct ring_cell {
    uint32_t words[3];
    uint32_t last_word;
};

/* Cells that were reserved, and were not written when the reader first reached them. */
struct ring_hole {
    uint32_t position;
    uint32_t cells;
    int64_t seen_ns;
};

struct ring {
    struct ring_cell *cells;
    struct ring_host_cursor *cursor;
    uint32_t cell_shift;
    bool stamps_all;
    uint32_t position;
    uint32_t heartbeat;
    struct ring_hole hole;
    bool is_exhausted;
};

/* A record's key is its launch's tag and its stream. Those of one key can go in one chunk. */
enum {
    RING_KEY_STREAMS = 8,
};

static inline uint32_t ring_key_tag(uint32_t key)
{
    return key / RING_KEY_STREAMS;
}

static inline enum stream ring_key_stream(uint32_t key)
{
    return (enum stream)(key % RING_KEY_STREAMS);
}

static inline bool ring_is_stamped(const struct ring *ring, enum stream stream)
{
    return ring->stamps_all || stream == STREAM_WARPS;
}

/*
 * Appends whole records to the batch, and their keys to `keys`, until none is ready or the batch is full.
 * Then frees their cells and beats the heart. Returns how many it read.
 */
uint32_t ring_read(struct ring *ring, struct access_batch *batch, uint32_t *keys);

/* Whether a batch of the largest size may have no room for another record. */
static inline bool ring_batch_is_full(const struct access_batch *batch)
{
    return batch->count == ACCESS_CHUNK_MAX_RECORDS || batch->listed_count + 32 > ACCESS_CHUNK_MAX_LISTED;
}

/* For a ring that gave no record: after a grace, passes over cells left by warps that stopped waiting for the reader.
 */
void ring_pass_hole(struct ring *ring, int64_t now_ns);

/* For a ring that gave no record, and whose writers have died in a fault: goes on to any record that they finished. */
void ring_salvage(struct ring *ring);
