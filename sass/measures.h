/* What is counted in one kernel under a selection, and where each counter lies in a stripe. */
#pragma once

#include "sass/guard_probe.h"
#include "sass/memory_sites.h"

struct measures {
    struct scope scope;
    struct counting_block *blocks;
    uint32_t block_count;
    struct memory_site *sites;
    uint32_t site_count;
    struct guard_site *guards;
    uint32_t guard_count;
    uint32_t user_counter_count;

    uint32_t sites_offset;
    uint32_t guards_offset;
    uint32_t user_offset;
    uint32_t end_offset; /* The counters for each thread index follow, if there are any. */
};

/* Returns 0 or -ENOMEM. Release `*out` either way. */
int measures_find(const struct cfg *cfg, const struct selection *selection, uint32_t user_counter_count,
                  struct measures *out);
void measures_release(struct measures *measures);

static inline void measures_release_auto(struct measures *measures)
{
    measures_release(measures);
}
