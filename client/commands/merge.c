/* gputrace merge: gathers the sessions of many databases in one. */
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "client/cli.h"
#include "client/cluster/rank_folder.h"
#include "client/commands/commands.h"
#include "client/merge/merge.h"
#include "client/output/units.h"
#include "client/remote/node.h"
#include "client/remote/origin.h"

struct arguments {
    const char *output;
    char **inputs;
    struct nodes nodes;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &arguments->nodes;
    else if (key == 'o')
        arguments->output = value;
    else if (key == ARGP_KEY_ARGS)
        arguments->inputs = state->argv + state->next;
    else if (key != ARGP_KEY_END)
        return ARGP_ERR_UNKNOWN;
    else if (!arguments->output || !*arguments->output)
        cli_misuse("merge needs a database to write, as in `gputrace merge -o all.db a.db b.db`");
    else if (!arguments->inputs)
        cli_misuse("merge needs databases or folders to read, as in `gputrace merge -o all.db a.db b.db`");
    return 0;
}

static const struct argp PARSER = {
    .options =
        (const struct argp_option[]){ { "output", 'o', "FILE", 0, "The database to create or add to", 0 }, { 0 } },
    .parser = parse_option,
    .args_doc = "-o FILE INPUT...",
    .doc = "Add the sessions of databases, and of folders of them, to one database."
           "\vA session that is already there is not added again. The inputs are only read. "
           "With --host they are on the nodes, and FILE is on this machine.",
    .children = (const struct argp_child[]){ { .argp = &NODES_PARSER }, { 0 } },
};

/* Opening a database speaks of --db, which this command lacks. */
static void say_failure(const struct failure *why)
{
    static const char OPTION[] = " with --db";
    const char *option = strstr(why->message, OPTION);
    if (option && !option[sizeof OPTION - 1])
        cli_say("%.*s", (int)(option - why->message), why->message);
    else
        cli_say("%s", why->message);
}

static bool are_one_file(const char *left, const char *right)
{
    struct stat a, b;
    return stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* These two return how many inputs were left out. The output may be among them, as `*.db` names it the second time. */
static int merge_file(struct merge_output *output, const char *home, const char *path)
{
    struct failure why;
    if (output->has_failed)
        return 1;
    if (are_one_file(home, path) || merge_output_add(output, path, &why) == 0)
        return 0;
    say_failure(&why);
    return 1;
}

static int merge_folder(struct merge_output *output, const char *home, const char *folder)
{
    struct failure why;
    AUTO(rank_folder_free_list) char **paths = NULL;
    if (rank_folder_list(folder, &paths, &why) != 0) {
        say_failure(&why);
        return 1;
    }
    int left_out = 0;
    for (char **path = paths; *path; path++)
        left_out += merge_file(output, home, *path);
    return left_out;
}

static void say_outcome(const struct merge_output *output, int left_out)
{
    AUTO(free)
    char *lack = left_out ? cli_format("; %s left out", units_count(left_out, "input", "inputs").text) : NULL;
    int64_t kernels = output->tally.improved_kernels;
    AUTO(free)
    char *gain = kernels ? cli_format("; %s gained symbols", units_count(kernels, "kernel", "kernels").text) : NULL;
    if (node_role()->trace_path)
        cli_say("%s to bring home%s", units_count(output->tally.added, "session", "sessions").text, lack ?: "");
    else
        cli_say("%s: %s added, %" PRId64 " updated, %" PRId64 " already there%s%s", output->path,
                units_count(output->tally.added, "session", "sessions").text, output->tally.updated,
                output->tally.unchanged, gain ?: "", lack ?: "");
}

static int merge_main(int argc, char **argv)
{
    struct arguments arguments = { 0 };
    argp_parse(&PARSER, argc, argv, 0, NULL, &arguments);
    const char *home = arguments.output;
    if (nodes_are_elsewhere(&arguments.nodes))
        exit(origin_run(&arguments.nodes, home));
    /* Nodes may share a folder, and must not all write one file in it. */
    struct merge_output output = { .path = node_role()->trace_path ?: home };
    int left_out = 0;
    for (char **input = arguments.inputs; input && *input; input++)
        left_out +=
            rank_folder_is_named(*input) ? merge_folder(&output, home, *input) : merge_file(&output, home, *input);
    merge_output_close(&output);
    if (!left_out || output.tally.added || output.tally.updated || output.tally.unchanged)
        say_outcome(&output, left_out);
    return left_out ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command MERGE_COMMAND = { "merge", "Gather the sessions of many databases in one", merge_main };
