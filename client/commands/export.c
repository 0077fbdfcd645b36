/* gputrace export: writes one session in another tool's format. */
#include <string.h>

#include "client/cli.h"
#include "client/commands/commands.h"
#include "client/export/format.h"
#include "client/location.h"
#include "client/nvbit/settings.h"
#include "client/session_scope.h"
#include "common/macros.h"

#define FORMAT_NAMES "nvbit"
#define EXAMPLE "gputrace export --format nvbit --tool opcode_hist"

static const struct export_format *const FORMATS[] = { &NVBIT_FORMAT };

enum {
    OPTION_OUTPUT = 'o',
    OPTION_FORMAT = 256,
    OPTION_SESSION,
    OPTION_TOOL,
};

struct arguments {
    struct location location;
    struct session_name session;
    const struct export_format *format;
    struct export_request request;
};

static const struct export_format *format_parse(const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(FORMATS); i++)
        if (!strcasecmp(FORMATS[i]->name, name))
            return FORMATS[i];
    cli_misuse("--format: this version exports no '%s'; choose from " FORMAT_NAMES, name);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->location;
        return 0;
    case OPTION_FORMAT:
        arguments->format = format_parse(value);
        return 0;
    case OPTION_OUTPUT:
        if (!*value)
            cli_misuse("-o: the file's name is empty");
        arguments->request.path = strcmp(value, "-") ? value : NULL;
        return 0;
    case OPTION_SESSION:
        if (!session_name_parse(value, &arguments->session))
            cli_misuse("--session: '%s' names no session; give an id, last, or last~1 for the one before", value);
        return 0;
    case OPTION_TOOL:
        arguments->request.tool = value;
        return 0;
    case ARGP_KEY_ARG:
        cli_misuse("export takes no argument such as '%s'; name a database with --db, and the output with -o", value);
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option OPTIONS[] = {
    { "format", OPTION_FORMAT, "FORMAT", 0, "One of: " FORMAT_NAMES, 0 },
    { "output", OPTION_OUTPUT, "PATH", 0, "Write here, and not to standard output", 0 },
    { "session", OPTION_SESSION, "SESSION", 0, "An id, last (the default) or last~N", 0 },
    { "tool", OPTION_TOOL, "TOOL", 0, "Which of NVBit's tools: " NVBIT_TOOL_NAMES, 0 },
    { 0 },
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .doc = "Write a session in another tool's format.\vFor example:\n  " EXAMPLE,
    .children = (const struct argp_child[]){ { .argp = &LOCATION_PARSER }, { 0 } },
};

static int export_session(const struct arguments *arguments, struct failure *why)
{
    struct export_request request = arguments->request;
    AUTO(database_close) sqlite3 *db = NULL;
    int err = location_open_database(&arguments->location, &db, why);
    request.db = db;
    AUTO(free) char *ids = NULL;
    if (!err)
        err = session_name_resolve(db, arguments->session, &ids, why);
    for (char *rest = ids; !err && rest; request.appends = true) {
        request.session_id = strtoll(strsep(&rest, ","), NULL, 10);
        err = arguments->format->write(&request, why);
    }
    return err;
}

static int export_main(int argc, char **argv)
{
    struct arguments arguments = { .session.counts_back = true };
    argp_parse(&PARSER, argc, argv, 0, NULL, &arguments);
    if (!arguments.format)
        cli_misuse("export needs a format, as in: " EXAMPLE);
    struct failure why;
    if (arguments.format->check(&arguments.request, &why))
        return cli_fail(EXIT_MISUSE, &why);
    return export_session(&arguments, &why) ? cli_fail(EXIT_FAILURE, &why) : EXIT_SUCCESS;
}

const struct command EXPORT_COMMAND = { "export", "Write a session in another tool's format", export_main };
