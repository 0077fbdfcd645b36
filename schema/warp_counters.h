/* A counter for each warp of a launch, from which records get their `seq`. */
#pragma once

#include <stdint.h>

/* Starts zeroed. */
struct warp_counters {
    struct counter_page *pages;
    struct counter_page *last_used;
};

/* Returns the warp's counter, which starts at 0, or NULL when out of memory. */
uint64_t *warp_counters_find(struct warp_counters *counters, uint32_t block, uint8_t warp);

/* Leaves them ready for another launch. */
void warp_counters_clear(struct warp_counters *counters);
