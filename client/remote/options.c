/* Reads the options. A node reads them too, for it gets the words as they were typed, but goes nowhere else. */
#include "client/remote/options.h"

#include <string.h>

#include "client/cli.h"
#include "client/remote/node.h"
#include "common/clock.h"
#include "common/macros.h"
#include "common/option_value.h"

enum option_key {
    OPTION_HOST = 256,
    OPTION_JOB,
    OPTION_FANOUT,
    OPTION_TIMEOUT,
};

enum {
    DEFAULT_FANOUT = 32,
};

#define DEFAULT_TIMEOUT_NS (30 * NS_PER_S)
#define MAX_TIMEOUT_NS (86400 * NS_PER_S)

static const struct command_traits TRAITS[] = {
    { "run", .records = true, .lasts = true },
    { "attach", .records = true, .lasts = true, .job_use = JOB_SELECTS_NODES, .local_job_option = "--local-job" },
    { "replay", .records = true },
    { "rm", .removes = true },
    { "prune", .removes = true },
    { "ps", .job_use = JOB_SELECTS_NODES },
    { "top", .lasts = true, .job_use = JOB_SELECTS_NODES },
    { "doctor", .job_use = JOB_SELECTS_NODES },
    { "status", .job_use = JOB_SELECTS_NODES },
    { "query", .reads_input = true, .job_use = JOB_SELECTS_SESSIONS },
    { "diff", .job_use = JOB_SELECTS_SESSIONS },
    { "sessions", .job_use = JOB_SELECTS_SESSIONS },
    { "report", .job_use = JOB_SELECTS_SESSIONS },
    { "symbols", .job_use = JOB_SELECTS_SESSIONS },
    { "export", .job_use = JOB_SELECTS_SESSIONS },
    { "push", .job_use = JOB_SELECTS_SESSIONS, .variable_prefix = "CLICKHOUSE_" },
};

static char **command_words;

void nodes_note_command(int argc, char *const *argv)
{
    command_words = cli_allocated(calloc((size_t)argc + 1, sizeof *argv));
    memcpy(command_words, argv, (size_t)argc * sizeof *argv);
}

char *const *nodes_command_words(void)
{
    return command_words;
}

const struct command_traits *nodes_command_traits(void)
{
    static const struct command_traits PLAIN = { .job_use = JOB_IS_REFUSED };
    for (size_t i = 0; i < LENGTH_OF(TRAITS); i++)
        if (!strcmp(TRAITS[i].name, command_words[0]))
            return &TRAITS[i];
    return &PLAIN;
}

bool nodes_are_elsewhere(const struct nodes *nodes)
{
    return !node_role()->relay_pid &&
           (nodes->hosts.count || (nodes->job && nodes_command_traits()->job_use == JOB_SELECTS_NODES));
}

static const char *job_parse(char *text)
{
    if (nodes_command_traits()->job_use == JOB_IS_REFUSED)
        cli_misuse("%s takes no --job; name the nodes with --host", command_words[0]);
    text += strspn(text, " \t");
    size_t length = strspn(text, "0123456789_");
    if (!length || text[length + strspn(text + length, " \t\r\n")])
        cli_misuse("--job: '%s' is not a Slurm job's number; `squeue --me` lists yours", text);
    text[length] = '\0';
    return text;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct nodes *nodes = state->input;
    struct failure why;
    switch (key) {
    case ARGP_KEY_INIT:
        *nodes = (struct nodes){ .fanout = DEFAULT_FANOUT, .timeout_ns = DEFAULT_TIMEOUT_NS };
        return 0;
    case OPTION_HOST:
        if (!node_role()->relay_pid && host_list_add(&nodes->hosts, value, &why))
            cli_misuse("--host: %s", why.message);
        return 0;
    case OPTION_JOB:
        nodes->job = job_parse(value);
        return 0;
    case OPTION_FANOUT:
        if (number_parse(&nodes->fanout, value, 1, &why))
            cli_misuse("--fanout: %s", why.message);
        return 0;
    case OPTION_TIMEOUT:
        if (duration_parse(&nodes->timeout_ns, value, &why))
            cli_misuse("--timeout: %s", why.message);
        if (nodes->timeout_ns < NS_PER_S || nodes->timeout_ns > MAX_TIMEOUT_NS)
            cli_misuse("--timeout: '%s' is not a time from 1s to 1d", value);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option OPTIONS[] = {
    { "host", OPTION_HOST, "LIST", 0, "Run on these machines, over ssh: a,b or n[01-04,7]", 0 },
    { "job", OPTION_JOB, "ID", 0,
      "A Slurm job: its nodes for attach, ps, top, status and doctor, or its sessions to read", 0 },
    { "fanout", OPTION_FANOUT, "N", 0, "How many machines to reach at once (default: 32)", 0 },
    { "timeout", OPTION_TIMEOUT, "TIME", 0, "Give up a machine that is silent for this long (default: 30s)", 0 },
    { 0 },
};

const struct argp NODES_PARSER = { .options = OPTIONS, .parser = parse_option };
