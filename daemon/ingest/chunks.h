/* Writes a launch's chunks of records, until the session is at its size cap. */
#pragma once

#include "daemon/ingest/processes.h"

int chunks_add(struct store *store, struct stored_process *process, const Wire__Chunk *chunk);
