/* Sends the rows of one table in batches, each only once the one before is stored. */
#pragma once

#include "client/push/clickhouse.h"
#include "client/push/row_binary.h"
#include "client/push/tables.h"

struct upload {
    struct clickhouse *server;
    const struct pushed_table *table;
    sqlite3_stmt *rows;
    struct column_type *types;
    char *statement;
    struct buffer batch;
    int64_t sent_rows;
    int64_t sent_bytes;
};

/* All return 0 or a negative errno. */

/* Asks the server for the columns' types. `upload` starts zeroed. */
int upload_open(struct upload *upload, struct clickhouse *server, sqlite3 *db, const struct pushed_table *table,
                struct failure *why);

/* Adds a session's rows but for the first `skipped`. After -EBADMSG, which blames the session, others can follow. */
int upload_session(struct upload *upload, int64_t session_id, int64_t skipped, struct failure *why);

int upload_flush(struct upload *upload, struct failure *why);

void upload_release(struct upload *upload);
