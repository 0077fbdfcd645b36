/* The emitted probe of `memory`. It needs the counter probe in the same twin. */
#pragma once

#include "sass/memory_sites.h"
#include "sass/probe.h"

struct memory_probe {
    struct probe probe;
    const struct memory_site *sites;
    uint32_t site_count;
    uint32_t counters_offset;
    struct loan loan;
    struct loan adding_loan; /* For a site whose address has to be added up, which takes P0. */
};

/* `sites` must outlast it. In a stripe, MEMORY_SITE_COUNTERS for each of them lie from `counters_offset` on. */
void memory_probe_init(struct memory_probe *probe, const struct memory_site *sites, uint32_t count,
                       uint32_t counters_offset);
