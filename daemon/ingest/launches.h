/* Writes launches, and holds what the chunks and positions of the unfinished ones refer to. */
#pragma once

#include "daemon/ingest/processes.h"

/* What is known of a launch between its messages. Only one that is announced and not finished is kept. */
struct open_launch {
    struct id_entry entry;
    int64_t id; /* 0 until it is in the database. */
    /* Its kernel's, which are not changed by another that is later sent under the same id. */
    uint32_t sender_kernel_id;
    int64_t kernel_id;
    struct totals *totals;
    uint64_t records;
    uint64_t records_discarded; /* At the size cap. */
    bool is_truncated;
    bool has_positions;
};

/* The launches ahead of a refused one are kept. */
int launches_add(struct store *store, struct stored_process *process, const Wire__LaunchBatch *batch);

/* Notes, once for each launch, that the size cap cost it records. The caller writes its row. */
int launches_note_truncated(struct store *store, struct stored_process *process, struct open_launch *launch);
