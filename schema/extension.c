/* The entry point of gputrace-sqlite.so, which adds the virtual tables to any SQLite client. */
#include <sqlite3ext.h>

#include "schema/decoded_tables.h"

SQLITE_EXTENSION_INIT1

/* SQLite looks for this name first, whatever the file is called. */
__attribute__((visibility("default"))) int sqlite3_extension_init(sqlite3 *db, char **error,
                                                                  const sqlite3_api_routines *api)
{
    SQLITE_EXTENSION_INIT2(api)
    /* An older host's table of functions ends before some that we call. */
    if (sqlite3_libversion_number() < 3026000) {
        *error = sqlite3_mprintf("gputrace-sqlite.so needs SQLite 3.26 or later");
        return SQLITE_ERROR;
    }
    return decoded_tables_register(db);
}
