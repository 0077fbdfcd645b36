/* Opens gputrace databases. Each failure names its cause and cure in `why`, and leaves the file as it was. */
#pragma once

#include <sqlite3.h>

#include "common/cleanup.h"
#include "common/failure.h"

/*
 * Both return 0 with a connection for one thread at a time, or:
 *   -ENOENT   no such file (reading) or folder (writing)
 *   -EACCES   the file or its folder does not allow it
 *   -EINVAL   not a gputrace database
 *   -ENOTSUP  written by a newer gputrace, or by a development build with other tables
 *   -EBUSY    another program kept it locked for a minute
 *   -EIO      anything else that SQLite reports
 */

/* Creates the file if it is missing or empty, and brings an older format up to date. */
int database_open_for_writing(const char *path, sqlite3 **out, struct failure *why);

/* Read-only, with the tables that decode chunks and counts. Returns -ENODATA for a file that has no tables yet. */
int database_open_for_reading(const char *path, sqlite3 **out, struct failure *why);

/* Whether database_open_for_writing would take the file, if there is one. It takes no lock, and starts no log. */
int database_check_writable(const char *path, struct failure *why);

/* Describes the connection's last error, met while trying to `verb` ("read", "write") it. Returns one of the above. */
int database_explain_error(sqlite3 *db, const char *verb, struct failure *why);

/* Waits for a lock no longer than `timeout_ms` from now on. A negative one restores the usual minute. */
void database_set_patience(sqlite3 *db, int timeout_ms);

/* No connection of this process waits for a lock past this time on the monotonic clock. Any thread may call it. */
void database_stop_waiting_at(int64_t deadline_ns);

void database_close(sqlite3 *db);
DEFINE_AUTO(sqlite3 *, database_close)

/* Leaves a log that has anything in it, such as a killed daemon's, where it is. */
void database_close_untouched(sqlite3 *db);
DEFINE_AUTO(sqlite3 *, database_close_untouched)

DEFINE_AUTO(sqlite3_stmt *, sqlite3_finalize)
