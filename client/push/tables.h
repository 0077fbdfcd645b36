/* The rows that a session gives each table of schema/clickhouse/tables.sql. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "schema/database.h"

enum pushed_table_id {
    PUSHED_LAUNCHES,
    PUSHED_INSTRUCTION_COUNTS,
    PUSHED_MEMORY_SITES,
    PUSHED_DIAGNOSTICS,
    PUSHED_ACCESSES,
    /* Last, because the views show a session's rows once it has its row here. */
    PUSHED_SESSIONS,
    PUSHED_TABLE_COUNT,
};

struct pushed_table {
    const char *name;
    /* For the session ?1. Every copy of a session gives the same rows in the same order, whatever its ids. */
    const char *query;
};

extern const struct pushed_table PUSHED_TABLES[PUSHED_TABLE_COUNT];

/* These two return a SQLite result code. */

/* Creates the temporary tables that the queries read. */
int pushed_tables_create(sqlite3 *db);

/*
 * Readies the queries for the first `count` sessions after `after_id`, and lists those in temp.pushed: `id`, `state`,
 * `session`, which is the uuid, and the `revision` and `version` that their rows will have. Memory sites have the
 * `lines_revision` instead, since their source lines can be added later.
 */
int pushed_tables_select(sqlite3 *db, int64_t after_id, int count, bool with_accesses);
