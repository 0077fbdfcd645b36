/* The virtual tables, whose rows are decoded from stored chunks and blobs as a query asks for them. */
#pragma once

#include <sqlite3.h>

/* Makes them all available in `db`, with no CREATE statement. Returns a SQLite result code. */
int decoded_tables_register(sqlite3 *db);
