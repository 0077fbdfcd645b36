/* gputrace export: writes a run in another tool's format. */
#include <string.h>

#include "client/cli.h"
#include "client/commands/commands.h"
#include "client/export/format.h"
#include "client/export/launch_choice.h"
#include "client/location.h"
#include "client/nvbit/settings.h"
#include "client/path_pattern.h"
#include "client/remote/node.h"
#include "client/session_scope.h"
#include "common/macros.h"

#define FORMAT_NAMES "html, perfetto, npy, accel-sim, nvbit"
#define EXAMPLE "gputrace export --format perfetto -o trace.pftrace"

static const struct export_format *const FORMATS[] = { &HTML_FORMAT, &PERFETTO_FORMAT, &NPY_FORMAT, &ACCEL_SIM_FORMAT,
                                                       &NVBIT_FORMAT };

enum {
    OPTION_OUTPUT = 'o',
    OPTION_FORMAT = 256,
    OPTION_SESSION,
    OPTION_KERNEL,
    OPTION_LAUNCH,
    OPTION_TOOL,
    OPTION_TABLES,
};

struct arguments {
    struct location location;
    struct session_name session;
    struct selection kernels;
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

static int64_t launch_parse(const char *text)
{
    uint64_t id;
    if (number_parse(&id, text, 1, NULL) != 0 || id > INT64_MAX)
        cli_misuse("--launch: '%s' names no launch; give an id from the table launches", text);
    return (int64_t)id;
}

/* A node's output comes back as lines of text, and nodes may share a folder. */
static void check_output_of_nodes(const struct arguments *arguments)
{
    const char *path = arguments->request.path;
    size_t count = arguments->location.nodes.hosts.count;
    if (count && !path && arguments->format && arguments->format->example_file)
        cli_misuse("with --host, name a file on each node, as in -o %%h-%s", arguments->format->example_file);
    if (count > 1 && path && !path_pattern_tells_nodes_apart(path))
        cli_misuse("-o: nodes that share a folder would overwrite each other's export; put %%h in its name");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    struct failure why;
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
        arguments->session = session_name_of_option(value);
        return 0;
    case OPTION_KERNEL:
        if (selection_set(&arguments->kernels, "kernel", value, &why))
            cli_misuse("%s", why.message);
        arguments->request.kernel_pattern = value;
        return 0;
    case OPTION_LAUNCH:
        arguments->request.launch_id = launch_parse(value);
        return 0;
    case OPTION_TABLES:
        arguments->request.tables = value;
        return 0;
    case OPTION_TOOL:
        arguments->request.tool = value;
        return 0;
    case ARGP_KEY_ARG:
        cli_misuse("export takes no argument such as '%s'; name a database with --db, and the output with -o", value);
    case ARGP_KEY_END:
        check_output_of_nodes(arguments);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option OPTIONS[] = {
    { "format", OPTION_FORMAT, "FORMAT", 0, "One of: " FORMAT_NAMES, 0 },
    { "output", OPTION_OUTPUT, "PATH", 0, "Write here, and not to standard output", 0 },
    { "session", OPTION_SESSION, "SESSION", 0, "An id, last (the default) or last~N", 0 },
    { "kernel", OPTION_KERNEL, "REGEX", 0, "Only launches of kernels whose name matches, in any of its forms", 0 },
    { "launch", OPTION_LAUNCH, "ID", 0, "Only this launch", 0 },
    { "tables", OPTION_TABLES, "LIST", 0, "For npy, which tables, such as launches,lane_accesses", 0 },
    { "tool", OPTION_TOOL, "TOOL", 0, "For nvbit, which of NVBit's tools: " NVBIT_TOOL_NAMES, 0 },
    { 0 },
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .doc = "Write a session in another tool's format.\vFor example:\n  " EXAMPLE,
    .children = (const struct argp_child[]){ { .argp = &LOCATION_PARSER }, { 0 } },
};

static void check_option(const struct export_format *format, enum export_option option, bool is_given, const char *flag)
{
    if (is_given && !(format->options & option))
        cli_misuse("--format %s takes no %s; leave it out", format->name, flag);
}

static void check_options(const struct export_format *format, const struct export_request *request)
{
    check_option(format, EXPORT_KERNEL, request->kernel_pattern, "--kernel");
    check_option(format, EXPORT_LAUNCH, request->launch_id, "--launch");
    check_option(format, EXPORT_TOOL, request->tool, "--tool");
    check_option(format, EXPORT_TABLES, request->tables, "--tables");
    if (!request->path && format->example_folder)
        cli_misuse("--format %s writes a folder; name one, as in -o %s", format->name, format->example_folder);
    if (!request->path && format->example_file && isatty(STDOUT_FILENO))
        cli_misuse("--format %s is not for a terminal; name a file, as in -o %s", format->name, format->example_file);
    struct failure why;
    if (format->check && format->check(request, &why))
        cli_misuse("%s", why.message);
}

static int export_run(const struct arguments *arguments, struct failure *why)
{
    struct export_request request = arguments->request;
    AUTO(database_close) sqlite3 *db = NULL;
    int err = location_open_database(&arguments->location, &db, why);
    if (err)
        return err;
    if (sqlite3_exec(db, "BEGIN", NULL, NULL, NULL))
        return database_explain_error(db, "read", why);
    AUTO(free) char *ids = NULL;
    AUTO(free) char *launches = NULL;
    err = session_name_resolve(db, arguments->session, &ids, why);
    request.db = db;
    request.session_ids = ids;
    err = err ?: launch_choice_make(&request, &arguments->kernels, &launches, why);
    request.launches = launches;
    return err ?: arguments->format->write(&request, why);
}

static int export_main(int argc, char **argv)
{
    struct arguments arguments = { .session.counts_back = true };
    argp_parse(&PARSER, argc, argv, 0, NULL, &arguments);
    if (!arguments.format)
        cli_misuse("export needs a format, as in: " EXAMPLE);
    check_options(arguments.format, &arguments.request);
    const char *path = arguments.request.path;
    AUTO(free) char *own_path = path && node_role()->relay_pid ? path_pattern_expand(path, "-o") : NULL;
    arguments.request.path = own_path ?: path;
    struct failure why;
    int err = export_run(&arguments, &why);
    selection_release(&arguments.kernels);
    return err ? cli_fail(EXIT_FAILURE, &why) : EXIT_SUCCESS;
}

const struct command EXPORT_COMMAND = { "export", "Write a session in another tool's format", export_main };
