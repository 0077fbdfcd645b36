/* Narrows every view by the column that ties it to a session, so that new views need no code here. */
#include "client/session_scope.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "client/cli.h"
#include "client/tables.h"

/* For each table, its CREATE statement, or NULL if nothing ties it to a session. */
static const char SCOPED_VIEWS[] =
    "WITH ties (rank, table_name, column_name, condition) AS (VALUES"
    "  (1, 'sessions', 'id', 'id = $'),"
    "  (1, 'kernels', 'id', 'id IN (SELECT kernel_id FROM main.launches WHERE session_id = $)'),"
    "  (1, 'devices', 'id', 'id IN (SELECT device_id FROM main.launches WHERE session_id = $"
    "     UNION SELECT device_id FROM main.allocations WHERE session_id = $"
    "     UNION SELECT device_id FROM main.copies WHERE session_id = $"
    "     UNION SELECT source_device_id FROM main.copies WHERE session_id = $"
    "     UNION SELECT destination_device_id FROM main.copies WHERE session_id = $)'),"
    "  (2, NULL, 'session_id', 'session_id = $'),"
    "  (3, NULL, 'launch_id', 'launch_id IN (SELECT id FROM main.launches WHERE session_id = $)'),"
    "  (4, NULL, 'kernel_id', 'kernel_id IN (SELECT kernel_id FROM main.launches WHERE session_id = $)'))"
    "SELECT group_concat(("
    "  SELECT printf('CREATE TEMP VIEW \"%w\" AS SELECT * FROM main.\"%w\" WHERE %s',"
    "                t.name, t.name, replace(condition, '$', ?1))"
    "  FROM ties JOIN pragma_table_info(t.name, 'main') AS c ON c.name = column_name"
    "  WHERE ifnull(table_name, t.name) = t.name ORDER BY rank LIMIT 1), ';')"
    "  || ';CREATE TEMP VIEW last_session AS SELECT * FROM temp.sessions' "
    "FROM (" TABLE_NAMES_SQL ") AS t";

static bool number_parse(const char *text, int64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

bool session_name_parse(const char *text, struct session_name *name)
{
    *name = (struct session_name){ .counts_back = !strncmp(text, "last", strlen("last")) };
    if (!name->counts_back)
        return number_parse(text, &name->number);
    text += strlen("last");
    return !*text || (*text == '~' && number_parse(text + 1, &name->number));
}

/* Returns the result of the statement's first step. */
static int step_with_number(sqlite3 *db, const char *sql, int64_t number, sqlite3_stmt **statement)
{
    return sqlite3_prepare_v2(db, sql, -1, statement, NULL)
               ?: sqlite3_bind_int64(*statement, 1, number) ?: sqlite3_step(*statement);
}

int session_name_resolve(sqlite3 *db, struct session_name name, int64_t *id, struct failure *why)
{
    const char *sql = name.counts_back ? "SELECT id FROM sessions ORDER BY id DESC LIMIT 1 OFFSET ?"
                                       : "SELECT id FROM sessions WHERE id = ?";
    AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    int result = step_with_number(db, sql, name.number, &statement);
    if (result == SQLITE_DONE)
        return FAIL(why, -ENOENT, "%s has no session %s%" PRId64 "; `gputrace sessions` lists those it has",
                    sqlite3_db_filename(db, "main"), name.counts_back ? "last~" : "", name.number);
    if (result != SQLITE_ROW)
        return database_explain_error(db, "read", why);
    *id = sqlite3_column_int64(statement, 0);
    return 0;
}

int session_scope_apply(sqlite3 *db, int64_t id, struct failure *why)
{
    AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    if (step_with_number(db, SCOPED_VIEWS, id, &statement) != SQLITE_ROW)
        return database_explain_error(db, "read", why);
    AUTO(free) char *script = cli_format("%s", sqlite3_column_text(statement, 0));
    sqlite3_reset(statement);
    return sqlite3_exec(db, script, NULL, NULL, NULL) == SQLITE_OK ? 0 : database_explain_error(db, "read", why);
}
