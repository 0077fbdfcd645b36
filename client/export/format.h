/* What `gputrace export` asks of each of its formats. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "schema/database.h"

struct export_request {
    sqlite3 *db;
    int64_t session_id;
    const char *path; /* NULL for standard output. */
    const char *tool; /* What followed --tool, or NULL. */
    bool appends;     /* An earlier rank of the same run is in `path` already. */
};

struct export_format {
    const char *name;
    /* Checks the format's own options before any database is opened. */
    int (*check)(const struct export_request *request, struct failure *why);
    /* Touches `path` only once nothing more can be refused. Says on stderr what the export lacks. */
    int (*write)(const struct export_request *request, struct failure *why);
};

extern const struct export_format NVBIT_FORMAT;
