/* The places where `memory` measures, and how their counters become figures. */
#pragma once

#include "proto/launch_memory.h"
#include "sass/counting_blocks.h"
#include "sass/transfers.h"

/* One side of an instruction, in one space. */
struct memory_site {
    uint32_t instruction; /* Its index. */
    uint32_t block;       /* The index of its counting block. */
    uint32_t pc;
    enum memory_space space; /* Never MEMORY_GENERIC. */
    enum memory_kind kind;
    uint32_t width; /* In bytes, for each lane. 0 for a bulk or tensor copy. */
    bool has_bytes; /* Only its map knows the size of a tensor copy. */
    bool has_cost;
    struct sass_transfer transfer;
};

/* A site's 64-bit counters. They hold only how its runs differed from the usual one, so most runs add to none. */
enum memory_counter {
    MEMORY_COUNTER_REQUESTS,
    MEMORY_COUNTER_LANES,
    MEMORY_COUNTER_BYTES,
    MEMORY_COUNTER_IDEAL,
    MEMORY_COUNTER_EXCESS,
    MEMORY_SITE_COUNTERS,
};

/* In order of pc, and without those in collective regions. The caller frees `*out`. Returns 0 or -ENOMEM. */
int memory_sites_find(const struct cfg *cfg, const struct counting_block *blocks, uint32_t block_count,
                      const struct scope *scope, struct memory_site **out, uint32_t *count);

/* `counters` are the site's own, summed over the stripes. `warps` and `threads` are its counting block's. */
struct memory_figures memory_site_figures(const struct memory_site *site, const uint64_t *counters, uint64_t warps,
                                          uint64_t threads);
