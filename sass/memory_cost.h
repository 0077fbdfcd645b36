/* The code that counts one request's sectors or wavefronts. */
#pragma once

#include "sass/deviations.h"
#include "sass/memory_sites.h"

/* Among the loan's registers. The code overwrites all but the first. */
enum {
    MEMORY_ENABLED = 0, /* The mask of the lanes that touch the site's space, which is not 0. */
    MEMORY_UNITS = 1,   /* The result: a mask with as many of those lanes as the request takes units. */
    MEMORY_ADDRESS = 2, /* A pair. It may be off by any multiple of the site's period that all lanes share. */
};

static inline uint32_t memory_first_lanes(unsigned count)
{
    return UINT32_MAX >> (MEMORY_WARP_LANES - count);
}

/* It may take an exit if the request is the usual one. */
void memory_cost_emit(struct deviations *code, const struct memory_site *site);
