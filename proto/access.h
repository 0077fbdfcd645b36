/* One memory access by one warp. */
#pragma once

#include <stdint.h>

#include "common/memory_kinds.h"

enum {
    ACCESS_LISTED = 0,  /* No pattern: each lane's address is given. */
    ACCESS_ONE_ROW = 5, /* Evenly spaced across the whole warp. */
};

/*
 * With `row_shift` from 1 to 5, the lane `i` places after the first active one is at
 *     address + (i % 2^row_shift) * lane_stride + (i / 2^row_shift) * row_stride
 * where inactive lanes count as places, and the sum wraps at 64 bits.
 */
struct access {
    uint64_t address; /* Of the first active lane. */
    uint32_t block;
    uint32_t pc;
    uint32_t mask; /* Never 0. */
    int32_t lane_stride;
    union {
        int32_t row_stride;
        uint32_t first_listed; /* ACCESS_LISTED: where its active lanes' addresses start in the batch's `listed`. */
    };
    uint8_t warp;
    uint8_t row_shift;
    uint8_t space : 2;       /* enum memory_space, never MEMORY_GENERIC. */
    uint8_t kind : 2;        /* enum memory_kind */
    uint8_t width_shift : 3; /* Each lane moves 2^width_shift bytes. */
};

struct access_batch {
    struct access *accesses;
    uint32_t count;
    uint64_t *listed;
    uint32_t listed_count;
};

/* `lane` must be active. */
static inline uint64_t access_lane_address(const struct access_batch *batch, const struct access *access, unsigned lane)
{
    if (access->row_shift == ACCESS_LISTED)
        return batch->listed[access->first_listed + __builtin_popcount(access->mask & ((1U << lane) - 1))];
    int64_t place = lane - __builtin_ctz(access->mask);
    int64_t column = place & ((1 << access->row_shift) - 1);
    return access->address +
           (uint64_t)(column * access->lane_stride + (place >> access->row_shift) * access->row_stride);
}
