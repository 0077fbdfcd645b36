/* The one thread that writes a database file. Every function here is for the event loop's thread. */
#pragma once

#include <uv.h>

#include "daemon/ingest/job.h"

struct writer;

/* Takes `db`, which is the open file at `path`, or NULL to have the writer open it, for `reader` to read. */
int writer_start(uv_loop_t *loop, const char *path, uid_t reader, sqlite3 *db, struct writer **out);

/* It holds from the next transaction on. UINT64_MAX is none. */
void writer_set_quota(struct writer *writer, uint64_t quota_bytes);

void writer_submit(struct writer *writer, struct job *job);

/* The weight of the jobs that are submitted and not yet done. */
size_t writer_backlog_bytes(const struct writer *writer);

/* Every job must be done. Checkpoints and closes the file; the loop then frees the writer. */
void writer_stop(struct writer *writer);
