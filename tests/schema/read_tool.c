/* Runs `read-tool DATABASE SQL` as the client would, and prints each row's first column. */
#include <stdio.h>

#include "schema/database.h"

static int print_row(void *unused, int count, char **values, char **names)
{
    (void)unused, (void)count, (void)names;
    puts(values[0] ?: "NULL");
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    AUTO(database_close) sqlite3 *db = NULL;
    struct failure why;
    int err = database_open_for_reading(argv[1], &db, &why);
    if (!err && sqlite3_exec(db, argv[2], print_row, NULL, NULL) != SQLITE_OK)
        err = database_explain_error(db, "read", &why);
    if (err)
        fprintf(stderr, "%s\n", why.message);
    return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
