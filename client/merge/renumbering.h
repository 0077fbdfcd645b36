/* The ids that one table's rows got in the output. Ids that follow each other in both files take no memory. */
#pragma once

#include "common/bytes.h"

/* Starts zeroed. */
struct renumbering {
    struct buffer runs;
};

/* Old ids must come in rising order. Returns 0 or -ENOMEM. */
int renumbering_add(struct renumbering *renumbering, int64_t old_id, int64_t new_id);

/* Returns 0 if there was no such row. */
int64_t renumbering_find(const struct renumbering *renumbering, int64_t old_id);

/* Leaves it empty. */
void renumbering_release(struct renumbering *renumbering);
