/* One launch's memory figures, or its guards', as one blob: a table with a row for each site or guarded pc. */
#pragma once

#include "common/bytes.h"

/* A guarded pc's figures. */
enum {
    GUARD_DISABLED_WARPS,
    GUARD_DISABLED_THREADS,
    GUARD_FIGURE_COUNT,
};

struct figure_table {
    uint64_t *figures; /* Row after row. */
    size_t row_count;
    unsigned column_count; /* At most 7. */
};

/* Appends the blob. Returns 0 or -ENOMEM. */
int launch_figures_encode(struct buffer *out, struct figure_table table);

/* Fills in the figures. Returns 0, or -EBADMSG unless the blob holds a table of exactly that shape. */
int launch_figures_decode(struct bytes blob, struct figure_table table);
