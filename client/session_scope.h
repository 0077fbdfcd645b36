/* The sessions that users name with --session, and a connection's view of just one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "schema/database.h"

struct session_name {
    bool counts_back; /* `number` is then how many sessions before the last. */
    int64_t number;
};

/* Reads "7", "last" or "last~2". Returns false for anything else. */
bool session_name_parse(const char *text, struct session_name *name);

int session_name_resolve(sqlite3 *db, struct session_name name, int64_t *id, struct failure *why);

/* Hides each view and decoded table behind a temporary view of the same name, with only this session's rows. */
int session_scope_apply(sqlite3 *db, int64_t id, struct failure *why);
