/* A read-only file is not enough: ATTACH and VACUUM INTO make others, and a pragma acts as soon as it is compiled. */
#include "client/query/script.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "client/cli.h"
#include "client/tables.h"
#include "common/macros.h"
#include "common/utf8.h"

static bool is_listed(const char *name, const char *const *list)
{
    while (*list && strcasecmp(*list, name) != 0)
        list++;
    return *list != NULL;
}

static bool pragma_only_reads(const char *name, const char *argument)
{
    static const char *const TAKE_A_SUBJECT[] = { "foreign_key_check", "foreign_key_list", "index_info",  "index_list",
                                                  "index_xinfo",       "integrity_check",  "quick_check", "table_info",
                                                  "table_list",        "table_xinfo",      NULL };
    static const char *const ACT[] = { "incremental_vacuum", "optimize", "shrink_memory", "wal_checkpoint", NULL };
    return argument ? is_listed(name, TAKE_A_SUBJECT) : !is_listed(name, ACT);
}

/* A view reads all its columns, even those that the statement then leaves out. */
static bool is_sass_of_statement(const char *table, const char *column, const char *view)
{
    return !strcmp(table, "instructions") && !strcmp(column, "sass") && strcasecmp(view ?: "", table) != 0;
}

/* Statements that write are refused once compiled, since a virtual table compiles some as it connects. */
static int authorize(void *reads_sass, int action, const char *first, const char *second, const char *schema,
                     const char *view)
{
    static const char *const RUN_CODE[] = { "fts3_tokenizer", "load_extension", NULL };
    (void)schema;
    if (reads_sass && action == SQLITE_READ && is_sass_of_statement(first, second, view))
        *(bool *)reads_sass = true;
    bool is_refused = action == SQLITE_ATTACH || action == SQLITE_DETACH ||
                      (action == SQLITE_PRAGMA && !pragma_only_reads(first, second)) ||
                      (action == SQLITE_FUNCTION && is_listed(second, RUN_CODE));
    return is_refused ? SQLITE_DENY : SQLITE_OK;
}

static int refuse_change(struct failure *why)
{
    return FAIL(why, -EPERM, "query only reads, so it takes SELECT, with WITH in place of a temporary table");
}

static int explain_missing_table(sqlite3 *db, const char *message, struct failure *why)
{
    AUTO(sqlite3_finalize) sqlite3_stmt *names = NULL;
    sqlite3_prepare_v2(db, "SELECT group_concat(name, ', ') FROM (" TABLE_NAMES_SQL ")", -1, &names, NULL);
    if (sqlite3_step(names) != SQLITE_ROW)
        return database_explain_error(db, "read", why);
    return FAIL(why, -EINVAL, "bad SQL: %s; choose from %s", message, sqlite3_column_text(names, 0));
}

static int explain_error(sqlite3 *db, struct failure *why)
{
    int code = sqlite3_errcode(db);
    AUTO(free) char *message = cli_format("%s", sqlite3_errmsg(db));
    if (code == SQLITE_AUTH || starts_with(message, "cannot modify") || starts_with(message, "not authorized"))
        return refuse_change(why);
    if (code != SQLITE_ERROR && code != SQLITE_TOOBIG && code != SQLITE_MISMATCH)
        return database_explain_error(db, "read", why);
    if (starts_with(message, "no such table"))
        return explain_missing_table(db, message, why);
    if (starts_with(message, "near \".\""))
        return FAIL(why, -EINVAL,
                    "bad SQL: %s; commands such as .tables work only in sqlite3, so try `gputrace schema`", message);
    if (starts_with(message, "no such column"))
        return FAIL(why, -EINVAL, "bad SQL: %s; text needs 'quotes', and `gputrace schema TABLE` lists columns",
                    message);
    return FAIL(why, -EINVAL, "bad SQL: %s", message);
}

/* Moves `*sql` past the statement. `*statement` is NULL if there were only comments. */
static int prepare_next(sqlite3 *db, const char **sql, sqlite3_stmt **statement, struct failure *why)
{
    if (sqlite3_prepare_v2(db, *sql, -1, statement, sql) != SQLITE_OK)
        return explain_error(db, why);
    if (*statement && (!sqlite3_stmt_readonly(*statement) || !sqlite3_column_count(*statement)))
        return refuse_change(why);
    if (sqlite3_bind_parameter_count(*statement))
        return FAIL(why, -EINVAL, "bad SQL: nothing gives the parameter %s a value; write the value in its place",
                    sqlite3_bind_parameter_name(*statement, 1) ?: "?");
    return 0;
}

/* Compiles each statement, and with a `format` also runs it. */
static int go_through(sqlite3 *db, const char *sql, const enum rows_format *format, struct failure *why)
{
    int count = 0;
    while (*sql && !ferror(stdout)) {
        AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
        struct failure reason;
        int err = prepare_next(db, &sql, &statement, &reason);
        if (!err && statement && format && rows_print_further(stdout, statement, *format, count > 0) != SQLITE_OK)
            err = explain_error(db, &reason);
        if (err)
            return count ? FAIL(why, err, "statement %d: %s", count + 1, reason.message)
                         : FAIL(why, err, "%s", reason.message);
        count += statement != NULL;
    }
    return count ? 0 : FAIL(why, -EINVAL, "the SQL is empty; try " QUERY_EXAMPLE);
}

/* Returns what follows the quoted text or the comment that starts here, or else the next byte. */
static const char *skip_token(const char *sql)
{
    static const char *const PAIRS[][2] = { { "'", "'" }, { "\"", "\"" }, { "`", "`" },
                                            { "[", "]" }, { "--", "\n" }, { "/*", "*/" } };
    for (size_t i = 0; i < LENGTH_OF(PAIRS); i++) {
        if (starts_with(sql, PAIRS[i][0])) {
            const char *end = strstr(sql + strlen(PAIRS[i][0]), PAIRS[i][1]);
            return end ? end + strlen(PAIRS[i][1]) : sql + strlen(sql);
        }
    }
    return sql + 1;
}

/* Unicode's white space outside ASCII, the zero-width space and the word joiner. */
static bool is_unusual_space(uint32_t code)
{
    return code == 0x85 || code == 0xa0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200b) || code == 0x2028 ||
           code == 0x2029 || code == 0x202f || code == 0x205f || code == 0x2060 || code == 0x3000;
}

/* SQLite passes over a byte-order mark between words, where joined files have it, but not over one that ends a word. */
static const char *find_false_space(const char *sql)
{
    for (bool is_in_word = false; *sql;) {
        const char *after_mark = utf8_skip_mark(sql);
        bool is_mark = after_mark != sql;
        if (is_mark ? is_in_word : is_unusual_space(utf8_code_point(sql)))
            break;
        is_in_word = !is_mark && (!isascii(*sql) || isalnum(*sql) || strchr("_$", *sql));
        sql = is_mark ? after_mark : skip_token(sql);
    }
    return sql;
}

/* They come with SQL that is pasted from a web page. SQLite takes them for letters, so a clause can become an alias. */
static int check_spaces(const char *sql, struct failure *why)
{
    const char *next = find_false_space(sql);
    if (!*next)
        return 0;
    int line = 1;
    for (const char *before = sql; before < next; before++)
        line += *before == '\n';
    return FAIL(why, -EINVAL, "bad SQL: line %d has a no-break space or the like, U+%04X; type its spaces again", line,
                utf8_code_point(next));
}

int script_check(sqlite3 *db, const char *sql, bool *reads_sass, struct failure *why)
{
    *reads_sass = false;
    /* Until the schema is loaded, SQLite gives some faults of a statement the code of a changed schema. */
    if (sqlite3_exec(db, "SELECT 1 FROM sqlite_schema LIMIT 0", NULL, NULL, NULL))
        return database_explain_error(db, "read", why);
    sqlite3_set_authorizer(db, authorize, reads_sass);
    int err = check_spaces(sql, why) ?: go_through(db, sql, NULL, why);
    sqlite3_set_authorizer(db, NULL, NULL);
    return err;
}

int script_answer(sqlite3 *db, const char *sql, enum rows_format format, struct failure *why)
{
    sqlite3_set_authorizer(db, authorize, NULL);
    return go_through(db, sql, &format, why);
}
