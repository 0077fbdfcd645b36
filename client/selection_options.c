/* Describes the selection's options for --help, and hands their values to common/selection. */
#include "client/selection_options.h"

#include "client/cli.h"

enum option_key {
    OPTION_COLLECT = 256,
    OPTION_KERNEL,
    OPTION_SKIP,
    OPTION_LAUNCHES,
    OPTION_EVERY,
    OPTION_RANGE,
    OPTION_PROFILER_API,
};

static const struct argp_option OPTIONS[] = {
    { "collect", OPTION_COLLECT, "LIST", 0, "Any of timeline, counts and accesses (default: counts)", 0 },
    { "kernel", OPTION_KERNEL, "REGEX", 0, "Instrument only kernels whose mangled or demangled name matches", 0 },
    { "skip", OPTION_SKIP, "N", 0, "Leave out the first N launches of each kernel", 0 },
    { "launches", OPTION_LAUNCHES, "N", 0, "Instrument at most N launches of each kernel", 0 },
    { "every", OPTION_EVERY, "N", 0, "Instrument every Nth launch of each kernel", 0 },
    { "range", OPTION_RANGE, "NAME", 0, "Instrument only launches made inside an NVTX range of this name", 0 },
    { "profiler-api", OPTION_PROFILER_API, NULL, 0, "Instrument only between cudaProfilerStart and cudaProfilerStop",
      0 },
    { 0 },
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    const struct argp_option *option = OPTIONS;
    while (option->name && option->key != key)
        option++;
    if (!option->name && key != ARGP_KEY_INIT)
        return ARGP_ERR_UNKNOWN;
    struct failure why;
    if (option->name ? selection_set(state->input, option->name, value, &why)
                     : selection_read_environment(state->input, &why))
        cli_misuse("%s", why.message);
    return 0;
}

const struct argp SELECTION_PARSER = { .options = OPTIONS, .parser = parse_option };
