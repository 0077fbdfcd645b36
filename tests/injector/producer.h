/* A warp's side of the rings, on the CPU. It follows probes/records.cu step by step. */
#pragma once

#include <stdbool.h>

#include "injector/probes/ring_layout.h"
#include "samples.h"

/* A record that has been granted its cells. */
struct claim {
    const struct twin_argument *argument;
    uint32_t ring;
    uint32_t position;
    uint32_t count;
    uint32_t cells[RING_MAX_RECORD_CELLS][4];
};

/* Counts the record in the slot, and waits for room. Returns false if it is dropped. */
bool producer_claim(const struct twin_argument *argument, uint32_t ring, struct sample sample, struct claim *out);

void producer_store_cell(const struct claim *claim, uint32_t index);

/* Claims, and stores the cells in an order that differs from record to record. */
bool producer_write(const struct twin_argument *argument, uint32_t ring, struct sample sample);
