/* Sends ClickHouse what it lacks of the sessions that a connection's view `sessions` shows. */
#pragma once

#include <stdbool.h>

#include "client/push/clickhouse.h"
#include "schema/database.h"

/* Starts zeroed. */
struct push_tally {
    int64_t pushed;
    int64_t unchanged;
    int64_t given_lines; /* Of those. */
    int64_t running;
    int64_t failed; /* Each is named on stderr. */
    int64_t rows;
    int64_t bytes;
};

/* Returns 0 or a negative errno. However it ends, another call goes on from what the server has. */
int push_sessions(sqlite3 *db, struct clickhouse *server, bool with_accesses, struct push_tally *tally,
                  struct failure *why);
