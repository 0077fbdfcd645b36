/* One memory access by one warp. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/memory_kinds.h"

enum {
    ACCESS_LISTED = 0,  /* No pattern: each lane's address is given. */
    ACCESS_ONE_ROW = 5, /* Evenly spaced across the whole warp. */
};

/* Stored chunks hold these numbers, and those of access_copy_field. */
enum access_form {
    ACCESS_PLAIN,
    /* A lane's address is rounded down to the width, and what that takes off is how many bytes it leaves unread. */
    ACCESS_TRIMMED,
    /* One side of a bulk or tensor copy. It has one lane and is listed, and its fields follow that lane's address. */
    ACCESS_COPY,
};

enum access_copy_field {
    COPY_BYTES,      /* Of a bulk copy. */
    COPY_MULTICAST,  /* A bit for each rank that it writes to; 0 if it is no multicast. */
    COPY_DESCRIPTOR, /* The address of a tensor's map. */
    COPY_DIMENSIONS, /* How many coordinates there are; 0 for a bulk copy. */
    COPY_COORDINATES,
    COPY_OFFSET_COUNT = COPY_COORDINATES + MEMORY_TENSOR_DIMENSIONS, /* Of im2col. */
    COPY_OFFSETS,
    COPY_FIELD_COUNT = COPY_OFFSETS + MEMORY_IM2COL_OFFSETS,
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
    uint8_t form;            /* enum access_form */
};

/* When and where a record was made. The time is the GPU's own. */
struct access_stamp {
    uint64_t time_ns;
    uint32_t sm;
};

struct access_batch {
    struct access *accesses;
    struct access_stamp *stamps; /* One for each access, or NULL. */
    uint32_t count;
    uint64_t *listed;
    uint32_t listed_count;
};

/* Returns NULL for an access that is no copy. */
static inline const uint64_t *access_copy_fields(const struct access_batch *batch, const struct access *access)
{
    return access->form == ACCESS_COPY ? &batch->listed[access->first_listed + 1] : NULL;
}

/* `lane` must be active. The address is as recorded: see ACCESS_TRIMMED and MEMORY_HAS_RANK_BIT. */
static inline uint64_t access_lane_address(const struct access_batch *batch, const struct access *access, unsigned lane)
{
    if (access->row_shift == ACCESS_LISTED)
        return batch->listed[access->first_listed + __builtin_popcount(access->mask & ((1U << lane) - 1))];
    int64_t place = lane - __builtin_ctz(access->mask);
    int64_t column = place & ((1 << access->row_shift) - 1);
    return access->address +
           (uint64_t)(column * access->lane_stride + (place >> access->row_shift) * access->row_stride);
}
