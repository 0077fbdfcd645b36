/* Where a context's warps were at one time, as Positions messages have it. */
#pragma once

#include "common/bytes.h"
#include "injector/probes/position_layout.h"
#include "proto/gputrace.pb-c.h"

/* Starts zeroed. */
struct snapshot {
    int64_t time_ns;
    struct buffer rows;
    struct buffer sorted; /* Pointers to the rows' messages, by launch. */
};

/* Returns 0 or -ENOMEM. */
int snapshot_take(struct snapshot *snapshot, const struct position_table *table);
void snapshot_release(struct snapshot *snapshot);

static inline void snapshot_release_auto(struct snapshot *snapshot)
{
    snapshot_release(snapshot);
}

/* One launch's part, without its `launch_seq`. It points into the snapshot. */
Wire__Positions snapshot_of_launch(const struct snapshot *snapshot, uint32_t launch_tag);
