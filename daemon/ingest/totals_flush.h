/* Writes a process's totals. */
#pragma once

#include "daemon/ingest/processes.h"

/* Adds to the rows what has been summed since the last call. */
int totals_flush(struct store *store, struct stored_process *process);
