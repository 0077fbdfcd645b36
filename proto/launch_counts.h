/* One launch's counts as one blob: for each counting block, its warp count and its thread count. */
#pragma once

#include "common/bytes.h"

struct block_count {
    uint64_t warps;
    uint64_t threads;
};

/* Appends the blob. Returns 0 or -ENOMEM. */
int launch_counts_encode(struct buffer *out, const struct block_count *counts, size_t block_count);

/* Returns 0, or -EBADMSG unless the blob holds exactly `block_count` counts. */
int launch_counts_decode(struct bytes blob, struct block_count *counts, size_t block_count);
