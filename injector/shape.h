/* The dimensions of a launch. */
#pragma once

#include <stdint.h>

#include "common/macros.h"
#include "common/selection.h"

struct shape {
    uint32_t grid[3];
    uint32_t block[3];
};

/* From any of the driver's structs that describe a launch. */
#define SHAPE_OF(arguments)                                                                   \
    ((struct shape){ { (arguments)->gridDimX, (arguments)->gridDimY, (arguments)->gridDimZ }, \
                     { (arguments)->blockDimX, (arguments)->blockDimY, (arguments)->blockDimZ } })

static inline uint64_t shape_blocks(const struct shape *shape)
{
    return (uint64_t)shape->grid[0] * shape->grid[1] * shape->grid[2];
}

static inline uint64_t shape_threads_per_block(const struct shape *shape)
{
    return (uint64_t)shape->block[0] * shape->block[1] * shape->block[2];
}

static inline uint64_t shape_warps_per_block(const struct shape *shape)
{
    return DIVIDE_UP(shape_threads_per_block(shape), 32);
}

/* How many of its blocks lie in the interval. */
static inline uint64_t shape_blocks_within(const struct shape *shape, struct interval blocks)
{
    uint64_t end = shape_blocks(shape);
    return blocks.is_set ? MIN(blocks.end, end) - MIN(blocks.first, end) : end;
}

static inline uint64_t shape_warps(const struct shape *shape)
{
    return shape_blocks(shape) * shape_warps_per_block(shape);
}
