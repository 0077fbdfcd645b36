/* Writes where the warps of a running launch last were. */
#pragma once

#include "daemon/ingest/processes.h"

int positions_replace(struct store *store, struct stored_process *process, const Wire__Positions *positions);
int positions_remove(struct store *store, int64_t launch_id);
