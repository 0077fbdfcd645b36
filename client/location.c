/* Reads --db and --socket, and finds the database that they mean. */
#include "client/location.h"

#include <errno.h>
#include <string.h>

#include "client/cli.h"
#include "client/cluster/job.h"
#include "client/cluster/rank_folder.h"
#include "client/daemon_wait.h"
#include "client/path_pattern.h"
#include "client/remote/node.h"
#include "client/remote/origin.h"
#include "client/session_scope.h"
#include "common/shell.h"
#include "proto/envelope.h"

#define DEFAULT_DATABASE "gputrace.db"

enum {
    CONNECT_TIMEOUT_MS = 10000
};

enum option_key {
    OPTION_DB = 256,
    OPTION_SOCKET,
};

static void name_database(struct location *location, const char *pattern, const char *source)
{
    AUTO(free) char *path = path_pattern_expand(pattern, source);
    size_t size = strlen(path);
    if (!size)
        cli_misuse("%s: the file's name is empty", source);
    if (size >= sizeof location->database_path)
        cli_misuse("%s: a path can be at most %zu bytes long", source, sizeof location->database_path - 1);
    memcpy(location->database_path, path, size + 1);
    location->is_database_named = true;
}

static const char *variable_unless_empty(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool reads_one_job(const struct location *location)
{
    return location->nodes.job && nodes_command_traits()->job_use == JOB_SELECTS_SESSIONS;
}

/* A job's ranks write to its folder. A command that reads prefers that folder, if it is here, even to the service. */
static void choose_default_database(struct location *location)
{
    struct job job = job_from_environment();
    const char *job_id = reads_one_job(location) ? location->nodes.job : job.id;
    snprintf(location->database_path, sizeof location->database_path, RANK_FOLDER_PREFIX "%s/", job_id);
    const struct command_traits *traits = nodes_command_traits();
    if (*job_id && traits->records)
        return;
    bool has_folder = *job_id && !location->is_socket_an_option && access(location->database_path, F_OK) == 0;
    if (has_folder && traits->removes)
        cli_misuse("this job's sessions are in the folder %s, from which none can be removed: delete its files, or "
                   "name another database with --db or --socket",
                   location->database_path);
    location->is_database_named = has_folder && traits->job_use == JOB_SELECTS_SESSIONS;
    if (!location->is_database_named)
        strncpy(location->database_path, DEFAULT_DATABASE, sizeof location->database_path);
}

static void choose_database(struct location *location)
{
    const char *variable = variable_unless_empty("GPUTRACE_DB");
    if (node_role()->trace_path) {
        snprintf(location->database_path, sizeof location->database_path, "%s", node_role()->trace_path);
        location->is_database_named = true;
    } else if (location->database_option) {
        name_database(location, location->database_option, "--db");
    } else if (variable) {
        name_database(location, variable, "GPUTRACE_DB");
    } else {
        choose_default_database(location);
    }
}

/* Unless traces are to come here, each node expands --db for itself. */
static void finish_parsing(struct location *location)
{
    location->is_socket_an_option = location->socket_path != NULL;
    if (!location->socket_path)
        location->socket_path = variable_unless_empty("GPUTRACE_SOCKET") ?: WIRE_DEFAULT_SOCKET;
    bool is_elsewhere = nodes_are_elsewhere(&location->nodes);
    if (!is_elsewhere || nodes_command_traits()->records)
        choose_database(location);
    if (is_elsewhere)
        exit(origin_run(&location->nodes, location->is_database_named ? location->database_path : NULL));
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct location *location = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &location->nodes;
    else if (key == OPTION_DB)
        location->database_option = value;
    else if (key == OPTION_SOCKET)
        location->socket_path = value;
    else if (key == ARGP_KEY_SUCCESS)
        finish_parsing(location);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp_option OPTIONS[] = {
    { "db", OPTION_DB, "FILE", 0, "The database (default: GPUTRACE_DB, else the service's, else ./gputrace.db)", 0 },
    { "socket", OPTION_SOCKET, "PATH", 0, "The service's socket (default: GPUTRACE_SOCKET, else the system's)", 0 },
    { 0 },
};

const struct argp LOCATION_PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .children = (const struct argp_child[]){ { .argp = &NODES_PARSER }, { 0 } },
};

int location_greet(int fd, struct greeted_daemon *out, struct failure *why)
{
    Wire__Hello hello = WIRE__HELLO__INIT;
    hello.version = WIRE_VERSION;
    AUTO(envelope_free) Wire__Envelope *answer = NULL;
    int err = socket_send(fd, &ENVELOPE(HELLO, hello, &hello), CONNECT_TIMEOUT_MS, why);
    /* A daemon that has hung up at once has left its reason. */
    if (!err || err == -EPIPE || err == -ECONNRESET)
        err = daemon_await(fd, WIRE__ENVELOPE__BODY_WELCOME, &answer, DAEMON_BUSY_MS, why);
    if (err) {
        close(fd);
        return err;
    }
    out->fd = fd;
    snprintf(out->database_path, sizeof out->database_path, "%s", answer->welcome->database_path);
    return 0;
}

int location_find_service(const struct location *location, struct greeted_daemon *out, struct failure *why)
{
    if (location->is_database_named)
        return 0;
    struct failure reason;
    int fd = socket_connect(location->socket_path, CONNECT_TIMEOUT_MS, &reason);
    if (fd == -ENOENT || fd == -ECONNREFUSED) {
        if (location->is_socket_an_option)
            cli_say("no service listens at %s, so ./%s is used", location->socket_path, location->database_path);
        return 0;
    }
    int err = fd < 0 ? fd : location_greet(fd, out, &reason);
    return err ? FAIL(why, err, "%s; to do without the service, name a file with --db", reason.message) : 1;
}

int location_find_path(const struct location *location, char path[static PATH_MAX], struct failure *why)
{
    struct greeted_daemon service = { .fd = -1 };
    int found = location_find_service(location, &service, why);
    if (found > 0)
        close(service.fd);
    snprintf(path, PATH_MAX, "%s", found > 0 ? service.database_path : location->database_path);
    return found;
}

/* A job's folder stands in for the default file if it is newer. With --job, only if there is no such file. */
char *location_guess_folder(const struct location *location)
{
    if (location->is_database_named || nodes_command_traits()->job_use != JOB_SELECTS_SESSIONS)
        return NULL;
    bool has_file = access(location->database_path, F_OK) == 0;
    char *folder = has_file && reads_one_job(location) ? NULL : rank_folder_find_newer(location->database_path);
    if (folder && has_file)
        cli_say("reading %s, which is newer than ./" DEFAULT_DATABASE "; --db chooses", folder);
    return folder;
}

static int open_file_or_folder(const struct location *location, sqlite3 **out, struct failure *why)
{
    AUTO(free) char *folder = location_guess_folder(location);
    const char *path = folder ?: location->database_path;
    return rank_folder_is_named(path) ? rank_folder_open(path, out, why) : database_open_for_reading(path, out, why);
}

int location_open_database(const struct location *location, sqlite3 **out, struct failure *why)
{
    char path[PATH_MAX];
    int found = location_find_path(location, path, why);
    if (found < 0)
        return found;
    AUTO(database_close) sqlite3 *db = NULL;
    int err = found ? database_open_for_reading(path, &db, why) : open_file_or_folder(location, &db, why);
    AUTO(free) char *ids = NULL;
    if (!err && reads_one_job(location))
        err = session_list_job(db, location->nodes.job, &ids, why) ?: session_scope_apply(db, ids, why);
    if (!err)
        *out = TAKE(db);
    return err;
}

char *location_absolute_socket_path(const struct location *location)
{
    return cli_absolute_path(location->socket_path);
}

char *location_options_text(const struct location *location)
{
    if (node_role()->trace_path || (!location->is_database_named && !location->is_socket_an_option))
        return cli_allocated(strdup(""));
    AUTO(free) char *pattern = path_pattern_escape(location->database_path);
    const char *database[] = { "--db", pattern, NULL }, *socket[] = { "--socket", location->socket_path, NULL };
    AUTO(free) char *words = cli_allocated(shell_join(location->is_database_named ? database : socket));
    return cli_format(" %s", words);
}
