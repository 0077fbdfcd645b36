/* What the running sessions of a database have done from one moment to the next. */
#pragma once

#include "client/output/rows.h"
#include "schema/database.h"

/* Both return an SQLite result. The first starts an interval. */
int activity_start(sqlite3 *db);

/* Prints the interval since the last call, a row for each process and kernel, and starts the next. -1 is every row. */
int activity_print(FILE *out, sqlite3 *db, enum rows_format format, int most_rows);
