/* Writes a process's ranges, copies and allocations. */
#pragma once

#include "daemon/ingest/processes.h"

int timeline_add(struct store *store, const struct stored_process *process, const Wire__Timeline *timeline);
