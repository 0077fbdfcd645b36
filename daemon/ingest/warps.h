/* Writes the records of the `warps` collector, as a row for each warp. */
#pragma once

#include "daemon/ingest/sessions.h"

/* `batch` is a decoded chunk, so each warp's records are together. */
int warps_add(struct store *store, struct tally *tally, int64_t launch_id, const struct access_batch *batch);
