/* Orders a batch by block and warp, keeping each warp's own order. */
#pragma once

#include "proto/access.h"

/* Each entry ends in the index of its access. */
static inline uint32_t access_order_index(uint64_t entry)
{
    return (uint16_t)entry;
}

/* `scratch` has room for twice the batch's count, which is at most 2^16. Returns the entries, somewhere within it. */
const uint64_t *access_sort(const struct access_batch *batch, uint64_t *scratch);
