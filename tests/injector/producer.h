/* A warp's side of the rings, on the CPU. It follows probes/records.cu step by step. */
#pragma once

#include <stdbool.h>

#include "injector/probes/ring_layout.h"
#include "samples.h"

/* What the recorder is given, and what it reads from the hardware. */
struct record {
    uint32_t site; /* As in probe_abi.h. */
    uint32_t block;
    uint32_t warp;
    uint32_t mask;
    uint32_t row_shift; /* The pattern that the values are known to follow. */
    uint64_t values[32];
    struct access_stamp stamp;
    bool follows_a_drop;
};

/* A record that has been granted its cells. */
struct claim {
    const struct twin_argument *argument;
    uint32_t ring;
    uint32_t position;
    uint32_t count;
    uint32_t cells[RING_MAX_RECORD_CELLS][4];
};

static inline uint32_t site_in_stream(enum stream stream, uint32_t pc, unsigned part)
{
    return pc / 16 | PROBE_SPACE_OF_STREAM << PROBE_SITE_SPACE_SHIFT | stream << PROBE_SITE_STREAM_SHIFT |
           part << PROBE_SITE_PART_SHIFT;
}

struct record sample_record(struct sample sample);

/* Counts the record in the slot, and waits for room. Returns false if it is dropped, or the ring is closed. */
bool producer_claim(const struct twin_argument *argument, uint32_t ring, struct record record, struct claim *out);

void producer_store_cell(const struct claim *claim, uint32_t index);

/* Claims, and stores the cells in an order that differs from record to record. */
bool producer_write(const struct twin_argument *argument, uint32_t ring, struct record record);
