/* Asks a daemon to remove sessions, and reports which it did. */
#include "client/removal.h"

#include <errno.h>

#include "client/cli.h"
#include "client/cluster/rank_folder.h"
#include "client/daemon_wait.h"
#include "client/output/units.h"
#include "client/recording/private_daemon.h"
#include "proto/envelope.h"

enum {
    SEND_TIMEOUT_MS = 10000
};

static const char NOTE_SESSIONS[] = "CREATE TEMP TABLE noted AS SELECT * FROM main.sessions;"
                                    "CREATE TEMP TABLE removed (id INTEGER PRIMARY KEY)";
static const char FOR_PEOPLE[] =
    "SELECT id AS ID, datetime(start_ns / 1000000000, 'unixepoch', 'localtime') AS STARTED,"
    "  number(launch_count) AS LAUNCHES, size(stored_bytes) AS SIZE, command AS COMMAND "
    "FROM temp.removed LEFT JOIN temp.noted USING (id) ORDER BY id";
static const char FOR_PROGRAMS[] = "SELECT * FROM temp.removed LEFT JOIN temp.noted USING (id) ORDER BY id";

int removal_open(struct removal *removal, struct failure *why)
{
    int found = location_find_service(removal->location, &removal->daemon, why);
    if (found < 0)
        return found;
    removal->has_service = found;
    AUTO(free)
    char *folder =
        found || removal->location->is_database_named ? NULL : rank_folder_find_newer(removal->location->database_path);
    if (folder)
        return FAIL(why, -EINVAL,
                    "the newest sessions here are in the folder %s, from which none can be removed: delete its files, "
                    "or name a database with --db",
                    folder);
    const char *path = found ? removal->daemon.database_path : removal->location->database_path;
    int err = database_open_for_reading(path, &removal->db, why);
    if (!err && sqlite3_exec(removal->db, NOTE_SESSIONS, NULL, NULL, NULL) != SQLITE_OK)
        return database_explain_error(removal->db, "read", why);
    return err;
}

static int ask(int fd, Wire__RemovalRequest *request, Wire__Envelope **answer, struct failure *why)
{
    int err = socket_send(fd, &ENVELOPE(REMOVAL_REQUEST, removal_request, request), SEND_TIMEOUT_MS, why);
    /* Removing takes as long as the sessions are large. */
    return err ?: daemon_await(fd, WIRE__ENVELOPE__BODY_REMOVED, answer, DAEMON_NO_LIMIT, why);
}

static int ask_private_daemon(const char *path, Wire__RemovalRequest *request, Wire__Envelope **answer,
                              struct failure *why)
{
    AUTO(free) char *socket_path = private_socket_path();
    struct private_daemon daemon = { 0 };
    struct greeted_daemon greeted;
    int err = private_daemon_start(&daemon, socket_path, path, why);
    int fd = err ?: socket_connect(socket_path, SEND_TIMEOUT_MS, why);
    err = fd < 0 ? fd : location_greet(fd, &greeted, why);
    if (!err) {
        err = ask(fd, request, answer, why);
        close(fd);
    }
    private_daemon_stop(&daemon);
    return err;
}

int removal_end_abandoned(const char *database_path, struct failure *why)
{
    Wire__RemovalRequest request = WIRE__REMOVAL_REQUEST__INIT;
    AUTO(envelope_free) Wire__Envelope *answer = NULL;
    return ask_private_daemon(database_path, &request, &answer, why);
}

static int print_sessions(sqlite3 *db, const Wire__Removed *removed, enum rows_format format)
{
    AUTO(sqlite3_finalize) sqlite3_stmt *insert = NULL;
    AUTO(sqlite3_finalize) sqlite3_stmt *select = NULL;
    int result = units_register(db) ?: sqlite3_prepare_v2(db, "INSERT INTO temp.removed VALUES (?)", -1, &insert, NULL);
    for (size_t i = 0; i < removed->n_session_ids && result == SQLITE_OK; i++) {
        sqlite3_bind_int64(insert, 1, removed->session_ids[i]);
        sqlite3_step(insert);
        result = sqlite3_reset(insert);
    }
    if (result != SQLITE_OK || (format == ROWS_TABLE && !removed->n_session_ids))
        return result;
    return sqlite3_prepare_v2(db, format == ROWS_TABLE ? FOR_PEOPLE : FOR_PROGRAMS, -1, &select, NULL)
               ?: rows_print(stdout, select, format);
}

static void say_outcome(const Wire__Removed *removed, bool is_dry_run)
{
    struct quantity sessions = units_count((int64_t)removed->n_session_ids, "session", "sessions");
    fflush(stdout);
    if (is_dry_run)
        cli_say("would remove %s; nothing was changed", sessions.text);
    else if (removed->is_space_held)
        cli_say("removed %s, but a program that is reading the database holds its space; close that, and run "
                "`gputrace prune`",
                sessions.text);
    else
        cli_say("removed %s; the database now takes %s", sessions.text, units_size((double)removed->used_bytes).text);
}

int removal_carry_out(struct removal *removal, Wire__RemovalRequest *request, enum rows_format format,
                      struct failure *why)
{
    AUTO(envelope_free) Wire__Envelope *answer = NULL;
    int err = removal->has_service ? ask(removal->daemon.fd, request, &answer, why)
                                   : ask_private_daemon(removal->location->database_path, request, &answer, why);
    if (err)
        return err;
    if (print_sessions(removal->db, answer->removed, format) != SQLITE_OK)
        return database_explain_error(removal->db, "read", why);
    say_outcome(answer->removed, request->dry_run);
    return 0;
}

void removal_release(struct removal *removal)
{
    database_close(TAKE(removal->db));
    if (removal->has_service)
        close(removal->daemon.fd);
    removal->has_service = false;
}
