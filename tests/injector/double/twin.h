/*
 * A twin does on the CPU what its probes would. In its story, each warp runs the first counting block once, and every
 * other one `trips` times. The warps of a thread block are on the SM of that number.
 */
#pragma once

#include "kernel.h"

enum {
    TWIN_SMS = 132,
};

/* Writes all its records, and leaves each warp's first 8 lanes at pc 0 and the others at pc 0x50. */
void twin_begin(const struct kernel_run *run);

/* Counts, and takes its warps' positions away. */
void twin_end(const struct kernel_run *run);

static inline bool twin_selects_block(const struct kernel_run *run, uint64_t block)
{
    return block - run->argument.slot.first_block < run->argument.slot.block_count;
}

static inline uint32_t twin_warp_mask(const struct kernel_run *run, uint32_t warp)
{
    uint64_t lanes = shape_threads_per_block(&run->shape) - 32 * warp;
    return lanes < 32 ? (1U << lanes) - 1 : UINT32_MAX;
}

/* twin_counters.c. With `tallies`, each thread also counts its index plus `trips` as its instructions. */
void twin_count(const struct kernel_run *run, bool tallies);

/* twin_records.c */
bool twin_has_stream(const struct kernel_run *run, unsigned stream);
void twin_write_records(const struct kernel_run *run);
