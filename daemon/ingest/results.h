/* Writes what a finished launch measured, beside its row. */
#pragma once

#include "daemon/ingest/processes.h"

/* The launch has been checked against its kernel's layout, and its process's probe. */
int results_add(struct store *store, struct stored_process *process, int64_t launch_id, const Wire__Launch *launch);
