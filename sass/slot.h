/*
 * A launch's own piece of device memory, as a twin sees it. The slot is a power of two of equal stripes, so that SMs
 * do not queue on one address. A stripe holds a slot_records, then a slot_counter for each counting block.
 */
#pragma once

#include <stdint.h>

/* How a twin's extra parameter starts. The rest of it belongs to the compiled probes. */
struct slot_argument {
    uint64_t address;
    uint32_t stripe_mask;
    uint32_t stripe_bytes;
    uint64_t user_bank; /* The generic address of the original module's __constant__ variables. */
};

struct slot_records {
    uint64_t produced;
    uint64_t dropped;
};

/* Counting the lanes that were absent spares a full warp the second addition. */
struct slot_counter {
    uint64_t warps;
    uint64_t absent_lanes;
};
