/* The emitted probe that counts false guards. It needs the counter probe in the same twin. */
#pragma once

#include "sass/probe.h"

/* A selected instruction that has a guard. */
struct guard_site {
    uint32_t instruction; /* Its index. */
    uint32_t block;       /* The index of its counting block. */
    uint32_t pc;
    bool is_never_true;
    bool is_out_of_reach; /* It lies in a collective region that goes on to change its guard. */
    uint32_t repeats;     /* Unless 0, its counters are those of the site so many places earlier. */
};

/* A Launch message holds these numbers in this order. */
struct guard_figures {
    uint64_t idle_warps; /* Those with no true lane. */
    uint64_t false_threads;
};

/* A site's 64-bit counters. */
enum guard_counter {
    GUARD_COUNTER_IDLE_WARPS,
    GUARD_COUNTER_FALSE_THREADS,
    GUARD_SITE_COUNTERS,
};

struct guard_probe {
    struct probe probe;
    const struct guard_site *sites;
    uint32_t site_count;
    uint32_t counters_offset;
    struct loan loan;
};

/* In order of pc. The caller frees `*out`. Returns 0 or -ENOMEM. */
int guard_sites_find(const struct cfg *cfg, const struct counting_block *blocks, uint32_t block_count,
                     const struct scope *scope, struct guard_site **out, uint32_t *count);

/*
 * `counters` points at the site's own among those of all sites, summed over the stripes. `warps` and `threads` are its
 * counting block's.
 */
struct guard_figures guard_site_figures(const struct guard_site *site, const uint64_t *counters, uint64_t warps,
                                        uint64_t threads);

/* `sites` must outlast it. In a stripe, GUARD_SITE_COUNTERS for each of them lie from `counters_offset` on. */
void guard_probe_init(struct guard_probe *probe, const struct guard_site *sites, uint32_t count,
                      uint32_t counters_offset);
