/* Opens a database only once it is known to be ours, and says what to do when it is not. */
#include "schema/database.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "schema/decoded_tables.h"
#include "schema/file_checks.h"
#include "schema/format.h"
#include "schema/migrate.h"

enum {
    BUSY_TIMEOUT_MS = 60000
};

DEFINE_AUTO(sqlite3 *, sqlite3_close)
DEFINE_AUTO(char *, sqlite3_free)

static _Atomic int64_t last_wait_ns = INT64_MAX;

void database_stop_waiting_at(int64_t deadline_ns)
{
    last_wait_ns = deadline_ns;
}

/* SQLite's own handler backs off to 100 ms, and would miss the short pauses that a busy daemon leaves for others. */
static int wait_while_busy(void *unused, int attempts)
{
    (void)unused;
    if (attempts >= BUSY_TIMEOUT_MS || clock_monotonic_ns() > last_wait_ns)
        return false;
    clock_sleep_ns(NS_PER_MS);
    return true;
}

void database_set_patience(sqlite3 *db, int timeout_ms)
{
    if (timeout_ms < 0)
        sqlite3_busy_handler(db, wait_while_busy, NULL);
    else
        sqlite3_busy_timeout(db, timeout_ms);
}

static int check_columns(sqlite3 *db, struct failure *why)
{
    AUTO(free) char *outdated = migrate_find_outdated(db);
    if (!outdated)
        return 0;
    return FAIL(why, -ENOTSUP,
                "%s was written by an earlier development build of gputrace (`%s` has changed since); use that build, "
                "or " CHOOSE_ANOTHER,
                sqlite3_db_filename(db, "main"), outdated);
}

int database_explain_error(sqlite3 *db, const char *verb, struct failure *why)
{
    const char *path = sqlite3_db_filename(db, "main");
    const char *message = sqlite3_errmsg(db);
    int system_error = sqlite3_system_errno(db);
    /* A decoded table names the one launch that is damaged, and the cure. The rest of the file is sound. */
    if (sqlite3_extended_errcode(db) == SQLITE_CORRUPT_VTAB)
        return FAIL(why, -EIO, "cannot %s %s: %s", verb, path, message);
    switch (sqlite3_errcode(db)) {
    case SQLITE_BUSY:
        return FAIL(why, -EBUSY, "cannot %s %s: another program keeps it locked; close that, or " CHOOSE_ANOTHER, verb,
                    path);
    case SQLITE_FULL:
        return FAIL(why, -EIO, "cannot %s %s: the disk is full; free some space, or " CHOOSE_ANOTHER, verb, path);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return FAIL(why, -EIO, "cannot %s %s: it is damaged (%s); " CHOOSE_ANOTHER, verb, path, message);
    default:
        return FAIL(why, -EIO, "cannot %s %s: %s%s%s; " CHOOSE_ANOTHER, verb, path, message, system_error ? ": " : "",
                    system_error ? strerror(system_error) : "");
    }
}

/* As a URI with everything escaped, so that names like ":memory:" and "file:x?y" are files too. */
static char *path_to_uri(const char *path, const char *parameters)
{
    sqlite3_str *uri = sqlite3_str_new(NULL);
    sqlite3_str_appendall(uri, path[0] == '/' ? "file:" : "file:./");
    for (const char *next = path; *next; next++)
        sqlite3_str_appendf(uri, "%%%02X", (unsigned char)*next);
    sqlite3_str_appendall(uri, parameters);
    return sqlite3_str_finish(uri);
}

static int open_file(const char *path, const char *parameters, int flags, sqlite3 **db, struct failure *why)
{
    AUTO(sqlite3_free) char *uri = path_to_uri(path, parameters);
    if (!uri)
        return FAIL(why, -ENOMEM, "out of memory");
    if (sqlite3_open_v2(uri, db, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        int system_error = sqlite3_system_errno(*db);
        return FAIL(why, -EIO, "cannot open %s: %s; " CHOOSE_ANOTHER, path,
                    system_error ? strerror(system_error) : sqlite3_errmsg(*db));
    }
    sqlite3_busy_handler(*db, wait_while_busy, NULL);
    return 0;
}

/* SQLite does not wait when two processes change the journal mode at once. */
static int switch_to_wal(sqlite3 *db)
{
    static const char SETTINGS[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                                   "PRAGMA journal_size_limit = 67108864; PRAGMA secure_delete = OFF";
    int64_t deadline_ns = clock_monotonic_ns() + BUSY_TIMEOUT_MS * NS_PER_MS;
    for (;;) {
        int result = sqlite3_exec(db, SETTINGS, NULL, NULL, NULL);
        if (result != SQLITE_BUSY || clock_monotonic_ns() > deadline_ns || clock_monotonic_ns() > last_wait_ns)
            return result;
        clock_sleep_ns(NS_PER_MS);
    }
}

/* A full check would read gigabytes. This reads one row of each table: if it can, the one that new rows follow. */
static int check_table_ends(sqlite3 *db, struct failure *why)
{
    static const char PROBES[] = "SELECT group_concat(printf('SELECT 1 FROM \"%w\" NOT INDEXED %s LIMIT 1', name, "
                                 "iif(sql LIKE '%WITHOUT ROWID', '', 'ORDER BY rowid DESC')), ';') "
                                 "FROM sqlite_schema WHERE name GLOB 'stored_*' AND type = 'table'";
    AUTO(sqlite3_finalize) sqlite3_stmt *probes = NULL;
    if (sqlite3_prepare_v2(db, PROBES, -1, &probes, NULL) != SQLITE_OK || sqlite3_step(probes) != SQLITE_ROW ||
        sqlite3_exec(db, (const char *)sqlite3_column_text(probes, 0), NULL, NULL, NULL) != SQLITE_OK)
        return database_explain_error(db, "write", why);
    return 0;
}

/* The tables come before WAL mode, so that the header in the file itself always says whose it is. */
static int prepare_for_writing(sqlite3 *db, const char *path, bool is_empty, struct failure *why)
{
    /*
     * Large pages suit chunks, and only a file created with auto_vacuum can shrink without being copied. A new file has
     * nothing to lose, so it is set up without waiting for the disk.
     */
    static const char NEW_FILE_SETTINGS[] =
        "PRAGMA synchronous = OFF; PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL";
    int version = 0;
    if ((is_empty && sqlite3_exec(db, NEW_FILE_SETTINGS, NULL, NULL, NULL) != SQLITE_OK) ||
        migrate_read_version(db, &version) != SQLITE_OK ||
        (version < FORMAT_VERSION && migrate_to_current(db, &version) != SQLITE_OK))
        return database_explain_error(db, "write", why);
    int err = check_version(path, version, why) ?: (is_empty ? 0 : check_columns(db, why)) ?: check_table_ends(db, why);
    if (err)
        return err;
    return switch_to_wal(db) == SQLITE_OK ? 0 : database_explain_error(db, "write", why);
}

/* A plain close would move the log into the file. An empty log is one that we made by looking, and is removed. */
void database_close_untouched(sqlite3 *db)
{
    struct stat log;
    if (stat(sqlite3_filename_wal(sqlite3_db_filename(db, "main")), &log) == 0 && log.st_size > 0) {
        sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        sqlite3_close(db);
    } else {
        database_close(db);
    }
}

int database_open_for_writing(const char *path, sqlite3 **out, struct failure *why)
{
    AUTO(sqlite3_close) sqlite3 *db = NULL;
    bool is_empty = false;
    int err = check_file_allows(path, R_OK | W_OK, why);
    if (!err || err == -ENOENT)
        err = check_folder_is_writable(path, why);
    if (!err)
        err = open_file(path, "", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, &db, why);
    if (!err)
        err = check_header(db, path, &is_empty, why);
    if (err)
        return err;
    err = prepare_for_writing(db, path, is_empty, why);
    if (err)
        database_close_untouched(TAKE(db));
    else
        *out = TAKE(db);
    return err;
}

int database_check_writable(const char *path, struct failure *why)
{
    AUTO(sqlite3_close) sqlite3 *db = NULL;
    bool is_empty = false;
    int version = 0;
    int err = check_file_allows(path, R_OK | W_OK, why)
                  ?: open_file(path, "?immutable=1", SQLITE_OPEN_READONLY, &db, why)
                  ?: check_header(db, path, &is_empty, why);
    if (err || is_empty)
        return err == -ENOENT ? 0 : err;
    /* An older format has yet to be migrated, and a file whose log is in use cannot be judged without it. */
    bool is_current = migrate_read_version(db, &version) == SQLITE_OK && version == FORMAT_VERSION;
    return is_current ? check_columns(db, why) : 0;
}

/* SQLite reads a WAL database only if it can create the log, or is told that the file is whole without one. */
static bool must_read_without_log(const char *path)
{
    AUTO(free) char *real_path = realpath(path, NULL);
    AUTO(sqlite3_free) char *log_path = sqlite3_mprintf("%s-wal", real_path ?: path);
    if (!log_path || path_allows(log_path, F_OK) != -ENOENT)
        return false;
    /* A log made by someone who may not write the database would lock its owner out. */
    return path_allows(path, W_OK) != 0 || check_folder_is_writable(path, NULL) != 0;
}

static int prepare_for_reading(sqlite3 *db, const char *path, struct failure *why)
{
    int version = 0;
    if (migrate_read_version(db, &version) != SQLITE_OK || decoded_tables_register(db) != SQLITE_OK)
        return database_explain_error(db, "read", why);
    return version == FORMAT_VERSION ? check_columns(db, why) : check_version(path, version, why);
}

int database_open_for_reading(const char *path, sqlite3 **out, struct failure *why)
{
    AUTO(sqlite3_close) sqlite3 *db = NULL;
    bool is_empty = false;
    int err = check_file_allows(path, R_OK, why);
    if (!err)
        err = open_file(path, must_read_without_log(path) ? "?immutable=1" : "", SQLITE_OPEN_READONLY, &db, why);
    if (!err)
        err = check_header(db, path, &is_empty, why);
    if (!err && is_empty)
        err = FAIL(why, -ENODATA, "%s is empty, not a gputrace database; record into it with `gputrace run`", path);
    if (err)
        return err;
    err = prepare_for_reading(db, path, why);
    if (err)
        database_close_untouched(TAKE(db));
    else
        *out = TAKE(db);
    return err;
}

/* The last connection to close removes the -wal and -shm files, but only if it may write. */
static void remove_idle_log(const char *path)
{
    AUTO(sqlite3_close) sqlite3 *db = NULL;
    int version = 0;
    if (path_allows(path, W_OK) == 0 && sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK)
        migrate_read_version(db, &version);
}

void database_close(sqlite3 *db)
{
    if (!db)
        return;
    AUTO(free) char *read_path = sqlite3_db_readonly(db, "main") ? strdup(sqlite3_db_filename(db, "main")) : NULL;
    sqlite3_close_v2(db);
    if (read_path)
        remove_idle_log(read_path);
}
