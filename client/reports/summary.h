/* The closing summary of a session: its top kernels, what was traced, skipped and lost, and what to try next. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "schema/database.h"

/* `location_options` lead the suggested command to this database. With NULL, the summary does not say where it is. */
int summary_print(FILE *out, sqlite3 *db, int64_t session_id, const char *location_options, struct failure *why);
