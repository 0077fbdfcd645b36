/* What a scan remembers of each warp of a launch, from one chunk to the next. */
#pragma once

#include "proto/access.h"

/* One run of an instruction, or one event, of which more parts may come. */
struct run {
    struct run *next;
    uint64_t seq;
    uint32_t pc; /* Joined, of its latest part. */
    uint32_t mask;
    uint64_t values[];
};

struct warp_state {
    uint64_t next_seq;
    /* Lanes that have diverged can take turns in the middle of a run, so there may be several. They share no lane. */
    struct run *runs;
};

/* Starts zeroed. */
struct warp_states {
    struct state_page *pages;
    struct state_page *last_used;
};

/* Returns the state of the record's warp, which starts zeroed, or NULL when out of memory. */
struct warp_state *warp_states_find(struct warp_states *states, const struct access *record);

/* Leaves them ready for another launch. */
void warp_states_clear(struct warp_states *states);

/* Ends the runs that the record's lanes were in, and numbers a new one. Returns NULL when out of memory. */
struct run *warp_start_run(struct warp_state *warp, const struct access *record, size_t value_count);

/* The run of which the record can be a later part, or NULL. */
struct run *warp_find_run(const struct warp_state *warp, const struct access *record);

void warp_end_runs(struct warp_state *warp, uint32_t mask);
