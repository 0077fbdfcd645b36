/* Writes launches with their counts and their chunks of records. */
#pragma once

#include "daemon/ingest/processes.h"

/* The launches ahead of a refused one are kept. */
int launches_add(struct store *store, struct stored_process *process, const Wire__LaunchBatch *batch);

int launches_add_chunk(struct store *store, struct stored_process *process, const Wire__Chunk *chunk);
