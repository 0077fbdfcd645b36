/* What the collector's thread does: it takes CUPTI's records, reads the slots of ended launches, and sends them. */
#pragma once

#include "injector/contexts.h"

/* Returns how long it has been since a launch ended or a record came. */
int64_t rounds_run(void);

/* When a round last got that far. Any thread may ask. */
int64_t rounds_alive_ns(void);

/*
 * Runs rounds until the context's launches, or with NULL all, have been sent. It gives up running kernels after
 * `idle_ns` with no sign of life or after `kernels_ns`, and their records well before `total_ns`.
 */
struct patience {
    int64_t idle_ns, kernels_ns, total_ns;
};

void rounds_settle(struct patience patience, const struct context *context);

/* Keeps rounds from running. Returns false if one has not ended by the deadline. */
bool rounds_pause(int64_t deadline_ns);
void rounds_resume(void);
