/* gputrace push: loads the sessions that have ended into ClickHouse. */
#include "client/push/push.h"

#include <inttypes.h>

#include "client/cli.h"
#include "client/commands/commands.h"
#include "client/location.h"
#include "client/output/units.h"
#include "client/session_scope.h"
#include "client/symbols/ensure.h"

enum option_key {
    OPTION_CLICKHOUSE = 512,
    OPTION_ACCESSES,
    OPTION_SESSION,
};

struct arguments {
    struct location location;
    struct address address;
    bool with_accesses;
    bool has_session;
    struct session_name session;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    struct failure why;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->location;
        return 0;
    case OPTION_CLICKHOUSE:
        if (address_parse(value, &arguments->address, &why) != 0)
            cli_misuse("--clickhouse: %s", why.message);
        return 0;
    case OPTION_ACCESSES:
        arguments->with_accesses = true;
        return 0;
    case OPTION_SESSION:
        arguments->has_session = true;
        arguments->session = session_name_of_option(value);
        return 0;
    case ARGP_KEY_ARG:
        /* It is not quoted, since it may be a URL with a password. */
        cli_misuse("push takes only options; name the server with --clickhouse, and a database with --db");
    case ARGP_KEY_END:
        if (!*arguments->address.url)
            cli_misuse("push needs a server, as in `gputrace push --clickhouse http://HOST:8123`");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option OPTIONS[] = {
    { "clickhouse", OPTION_CLICKHOUSE, "URL", 0, "The server's HTTP address; ?database=NAME replaces `gputrace`", 0 },
    { "accesses", OPTION_ACCESSES, NULL, 0, "Also send every memory access of every warp", 0 },
    { "session", OPTION_SESSION, "SESSION", 0, "Send only this: an id, `last` or `last~N`", 0 },
    { 0 },
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .doc = "Load the sessions that have ended into ClickHouse."
           "\vIt sends only what the server lacks, so it can be repeated, and goes on where it was cut off. "
           "The credentials are CLICKHOUSE_USER and CLICKHOUSE_PASSWORD.",
    .children = (const struct argp_child[]){ { .argp = &LOCATION_PARSER }, { 0 } },
};

static int push(const struct arguments *arguments, struct push_tally *tally, struct failure *why)
{
    AUTO(database_close) sqlite3 *db = NULL;
    AUTO(clickhouse_release) struct clickhouse server = { 0 };
    AUTO(free) char *ids = NULL;
    int err = location_open_database(&arguments->location, &db, why);
    if (!err && arguments->has_session)
        err = session_name_resolve(db, arguments->session, &ids, why) ?: session_scope_apply(db, ids, why);
    if (!err)
        err = symbols_ensure_sessions(db, "SELECT id FROM sessions", SYMBOLS_LINES, why);
    if (!err)
        err = clickhouse_connect(&server, &arguments->address, why);
    return err ?: push_sessions(db, &server, arguments->with_accesses, tally, why);
}

static int push_main(int argc, char **argv)
{
    struct arguments arguments = { 0 };
    argp_parse(&PARSER, argc, argv, 0, NULL, &arguments);
    struct push_tally tally = { 0 };
    struct failure why;
    if (push(&arguments, &tally, &why) != 0)
        return cli_fail(EXIT_FAILURE, &why);
    AUTO(free) char *lines = tally.given_lines ? cli_format(" (%" PRId64 " gained lines)", tally.given_lines) : NULL;
    AUTO(free) char *running = tally.running ? cli_format(", %" PRId64 " still running", tally.running) : NULL;
    AUTO(free) char *failed = tally.failed ? cli_format(", %" PRId64 " left out", tally.failed) : NULL;
    cli_say("%s: %s pushed (%s, %s), %" PRId64 " already there%s%s%s", arguments.address.server,
            units_count(tally.pushed, "session", "sessions").text, units_count(tally.rows, "row", "rows").text,
            units_size((double)tally.bytes).text, tally.unchanged, lines ?: "", running ?: "", failed ?: "");
    return tally.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command PUSH_COMMAND = { "push", "Load sessions into ClickHouse", push_main };
