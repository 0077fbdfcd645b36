/* gputrace status: says where traces are kept, how much is there, and within which limits. */
#include <errno.h>
#include <sys/stat.h>

#include "client/cli.h"
#include "client/cluster/rank_folder.h"
#include "client/commands/commands.h"
#include "client/listing.h"
#include "client/output/units.h"
#include "client/remote/node.h"
#include "proto/envelope.h"
#include "proto/socket.h"

enum {
    ANSWER_TIMEOUT_MS = 10000
};

#define FACTS                                                                                          \
    "WITH facts AS (SELECT ?1 AS database, ?2 AS socket, ?3 AS service_version, count(*) AS sessions," \
    "  count(*) FILTER (WHERE state = 'running') AS running, ?4 AS used_bytes, ?5 AS quota_bytes,"     \
    "  ?6 AS keep_bytes, ?7 AS keep_ns, ?8 AS connections, ?9 AS max_connections FROM sessions) "

static const char FOR_PROGRAMS[] = FACTS "SELECT * FROM facts";
static const char FOR_PEOPLE[] = FACTS
    "SELECT 'Database' AS ITEM, database AS STATUS FROM facts "
    "UNION ALL SELECT 'Service', ifnull('gputraced ' || service_version || ' at ' || socket, 'not in use') FROM facts "
    "UNION ALL SELECT 'Sessions', number(sessions) || iif(running, ', ' || number(running) || ' running', '') "
    "  FROM facts "
    "UNION ALL SELECT 'Size', size(used_bytes) || iif(quota_bytes, ' of ' || size(quota_bytes), '') FROM facts "
    "UNION ALL SELECT 'Kept', CASE WHEN keep_ns IS NULL THEN 'at any age' WHEN keep_ns % 86400000000000"
    "    THEN 'for ' || duration(keep_ns) ELSE 'for ' || counted(keep_ns / 86400000000000, 'day', 'days') END"
    "  || iif(keep_bytes, ', up to ' || size(keep_bytes), '') FROM facts WHERE socket NOT NULL "
    "UNION ALL SELECT 'Connections', connections || ifnull(' of ' || max_connections, '') FROM facts"
    "  WHERE socket NOT NULL";

static const char DOC[] = "Show which database is in use, how much it holds, and the service's limits.";

/* Leaves `answer` NULL if traces are not kept with the service. */
static int ask_service(const struct location *location, struct greeted_daemon *service, Wire__Envelope **answer,
                       struct failure *why)
{
    int found = location_find_service(location, service, why);
    if (found <= 0)
        return found;
    AUTO(close) int fd = service->fd;
    Wire__StatusRequest request = WIRE__STATUS_REQUEST__INIT;
    int err = socket_send(fd, &ENVELOPE(STATUS_REQUEST, status_request, &request), ANSWER_TIMEOUT_MS, why);
    return err ?: socket_receive(fd, WIRE__ENVELOPE__BODY_STATUS, answer, ANSWER_TIMEOUT_MS, why);
}

static void bind_if(sqlite3_stmt *statement, int index, bool is_known, uint64_t number)
{
    if (is_known)
        sqlite3_bind_int64(statement, index, (int64_t)number);
}

static void bind_service(sqlite3_stmt *statement, const char *socket_path, const Wire__Status *status)
{
    sqlite3_bind_text(statement, 2, socket_path, -1, SQLITE_STATIC);
    sqlite3_bind_text(statement, 3, status->version, -1, SQLITE_STATIC);
    bind_if(statement, 4, true, status->used_bytes);
    bind_if(statement, 5, status->has_quota_bytes, status->quota_bytes);
    bind_if(statement, 6, status->has_keep_bytes, status->keep_bytes);
    bind_if(statement, 7, status->has_keep_ns, status->keep_ns);
    bind_if(statement, 8, true, status->connections);
    bind_if(statement, 9, status->has_max_connections, status->max_connections);
}

static uint64_t file_bytes(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

static uint64_t database_bytes(const char *path)
{
    AUTO(free) char *log_path = cli_format("%s-wal", path);
    AUTO(free) char *index_path = cli_format("%s-shm", path);
    return file_bytes(path) + file_bytes(log_path) + file_bytes(index_path);
}

/* Where the first run would go is worth knowing too, so a default file that is not there counts as empty. */
static int open_or_imagine(const struct location *location, const char *path, sqlite3 **db, struct failure *why)
{
    int err = database_open_for_reading(path, db, why);
    if (err != -ENOENT || location->is_database_named || path != location->database_path)
        return err;
    if (sqlite3_open(":memory:", db) != SQLITE_OK ||
        sqlite3_exec(*db, "CREATE TABLE sessions (state)", NULL, NULL, NULL) != SQLITE_OK)
        return database_explain_error(*db, "read", why);
    return 0;
}

static int open_and_measure(const struct location *location, const char *path, sqlite3 **db, uint64_t *bytes,
                            struct failure *why)
{
    if (!rank_folder_is_named(path)) {
        *bytes = database_bytes(path);
        return open_or_imagine(location, path, db, why);
    }
    AUTO(rank_folder_free_list) char **paths = NULL;
    int err = rank_folder_list(path, &paths, why);
    for (char **file = paths; !err && *file; file++)
        *bytes += database_bytes(*file);
    return err ?: rank_folder_open_list(paths, db, why);
}

static void say_if_readers_differ(const struct location *location)
{
    AUTO(free) char *folder = location->is_database_named ? NULL : rank_folder_find_newer(location->database_path);
    if (folder && !node_role()->relay_pid)
        cli_say("reports and queries read the newer %s; see `gputrace status --db %s`", folder, folder);
}

static int print_status(const struct listing *listing, struct failure *why)
{
    const struct location *location = &listing->location;
    struct greeted_daemon service;
    AUTO(envelope_free) Wire__Envelope *answer = NULL;
    AUTO(database_close) sqlite3 *db = NULL;
    int err = ask_service(location, &service, &answer, why);
    const char *path = answer ? service.database_path : location->database_path;
    uint64_t bytes = 0;
    if (!err)
        err = open_and_measure(location, path, &db, &bytes, why);
    if (err)
        return err;
    if (!answer)
        say_if_readers_differ(location);
    AUTO(free) char *shown_path = cli_absolute_path(path);
    AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    const char *sql = listing->format == ROWS_TABLE ? FOR_PEOPLE : FOR_PROGRAMS;
    if (units_register(db) != SQLITE_OK || sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
        return database_explain_error(db, "read", why);
    sqlite3_bind_text(statement, 1, shown_path, -1, SQLITE_STATIC);
    bind_if(statement, 4, true, bytes);
    if (answer)
        bind_service(statement, location->socket_path, answer->status);
    return rows_print(stdout, statement, listing->format) == SQLITE_OK ? 0 : database_explain_error(db, "read", why);
}

static int status_main(int argc, char **argv)
{
    struct listing listing;
    listing_parse(&listing, DOC, argc, argv);
    struct failure why;
    return print_status(&listing, &why) ? cli_fail(EXIT_FAILURE, &why) : rows_finish_stdout();
}

const struct command STATUS_COMMAND = { "status", "Show the database in use, its size and its limits", status_main };
