/*
 * A launch's own piece of device memory, as a twin sees it. The slot is a power of two of equal stripes, so that SMs
 * do not queue on one address. A stripe holds a slot_head, a slot_counter for each counting block, and then the other
 * probes' counters. All are 64-bit numbers.
 */
#pragma once

#include <stdint.h>

/* How a twin's extra parameter starts. The rest of it belongs to the compiled probes. */
struct slot_argument {
    uint64_t address;
    uint32_t stripe_mask;
    uint32_t stripe_bytes;
    uint64_t user_bank; /* The generic address of the original module's __constant__ variables. */
    /* The selected thread blocks. The others count in one more stripe, which is not read. */
    uint32_t first_block;
    uint32_t block_count;
    uint32_t grid_x;
    uint32_t grid_y;
    uint32_t threads_offset; /* In a stripe, of the counters for each thread index. */
    uint32_t tally_depth;    /* How far below the top of a thread's stack its thread_tally is. */
};

struct slot_head {
    uint64_t produced; /* Records, those that follow among them. */
    uint64_t dropped;
    uint64_t capped;
    uint64_t not_start_ns; /* The complement of the GPU's time when the first warp started: a maximum, and no sum. */
};

/* Counting the lanes that were absent spares a full warp the second addition. */
struct slot_counter {
    uint64_t warps;
    uint64_t absent_lanes;
};

/* What a thread keeps in its local memory for `warps`. */
struct thread_tally {
    uint64_t instructions;
    uint64_t instructions_led; /* Those that it ran as the lowest active lane, which so add up to the warp's. */
};
