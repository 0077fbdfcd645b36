/*
 * Rewrites each kernel of a cubin, or those named, and prints a line of JSON for it. With a folder, it writes each
 * twin there. The GPUTRACE_* variables say what to collect. The recorder is the function `record`, unless another is
 * named.
 *
 *     rewrite_tool CUBIN auto|uniform|spare|spill REGISTER_LIMIT RECORDS[:NAME]|RECORDS,NOTES|- [FOLDER [KERNEL...]]
 */
#include <string.h>

#include "injector/probes/ring_layout.h"
#include "sass/probe_set.h"
#include "sass/rewriter.h"
#include "tests/sass/read_file.h"
#include "tests/sass/write_twin.h"

enum {
    FIRST_KERNEL_ARGUMENT = 6
};

struct setup {
    struct selection selection;
    struct buffer records, notes;
    struct routines routines;
};

static void setup_release_auto(struct setup *setup)
{
    routines_release(&setup->routines);
    buffer_release(&setup->records);
    buffer_release(&setup->notes);
    selection_release(&setup->selection);
}

static int rewrite(const struct cubin *cubin, struct rewrite_request request, const struct setup *setup,
                   const char *folder, struct failure *why)
{
    AUTO(cfg_free) struct cfg *cfg = NULL;
    AUTO(measures_release) struct measures measures = { 0 };
    AUTO(probe_set_release) struct probe_set probes = { 0 };
    AUTO(cubin_edit_free) struct cubin_edit *edit = NULL;
    struct probe_choice choice = { .collectors = setup->selection.collectors,
                                   .timestamps = setup->selection.timestamps };
    int err = cfg_build(cubin, request.kernel, &cfg, why)
                  ?: measures_find(cfg, &setup->selection, 0, &measures)
                  ?: probe_set_init(&probes, choice, &measures, &setup->routines)
                  ?: cubin_edit_begin(cubin, request.kernel, &edit);
    request.cfg = cfg;
    request.blocks = measures.blocks;
    request.block_count = measures.block_count;
    request.scope = measures.scope;
    request.probes = probes.list;
    request.probe_count = probes.count;
    struct rewrite_result result;
    err = err ?: rewrite_kernel(&request, edit, &result, why);
    err = err ?: write_twin(edit, folder, request.kernel->symbol, why);
    if (!err)
        printf("\"instructions\": %u, \"blocks\": %u, \"registers\": %u, \"spills\": %d, \"uniform_counters\": %u",
               cfg->instruction_count, request.block_count, result.registers, result.spills, result.uniform_counters);
    return err;
}

static int open_routines(char *argument, struct setup *setup, struct failure *why)
{
    if (strcmp(argument, "-") == 0)
        return 0;
    char *name = strsep(&argument, ",");
    int err = read_file(strsep(&name, ":"), &setup->records);
    struct bytes records = buffer_bytes(&setup->records);
    if (!argument)
        return err ?: compiled_probe_open(records, name ?: "record", &setup->routines.code[ROUTINE_RECORD], why);
    err = err ?: read_file(argument, &setup->notes);
    return err ?: routines_open(records, buffer_bytes(&setup->notes), &setup->routines, why);
}

static bool is_chosen(const char *name, int argc, char **argv)
{
    for (int i = FIRST_KERNEL_ARGUMENT; i < argc; i++)
        if (strcmp(argv[i], name) == 0)
            return true;
    return argc <= FIRST_KERNEL_ARGUMENT;
}

int main(int argc, char **argv)
{
    AUTO(buffer_release) struct buffer image = { 0 };
    AUTO(cubin_free) struct cubin *cubin = NULL;
    AUTO(setup_release) struct setup setup = { 0 };
    struct failure why = { "cannot read the arguments" };
    if (argc < 5 || read_file(argv[1], &image) || cubin_open(buffer_bytes(&image), &cubin, &why) ||
        selection_read_environment(&setup.selection, &why) || open_routines(argv[4], &setup, &why)) {
        fprintf(stderr, "%s\n", why.message);
        return 1;
    }
    struct cubin_function kernel;
    struct rewrite_request request = {
        .kernel = &kernel,
        .argument_bytes = sizeof(struct twin_argument),
        .register_limit = strtoul(argv[3], NULL, 10),
        .tier_is_forced = strcmp(argv[2], "auto") != 0,
        .tier = !strcmp(argv[2], "spill")   ? TIER_SPILL
                : !strcmp(argv[2], "spare") ? TIER_SPARE
                                            : TIER_UNIFORM,
    };
    for (uint32_t cursor = 0; cubin_next_function(cubin, &cursor, &kernel, NULL) > 0;) {
        if (!kernel.is_kernel || !is_chosen(kernel.name, argc, argv))
            continue;
        printf("{\"name\": \"%s\", \"symbol\": %u, \"own_registers\": %u, ", kernel.name, kernel.symbol,
               kernel.registers);
        if (rewrite(cubin, request, &setup, argv[5], &why))
            printf("\"error\": \"%s\"", why.message);
        puts("}");
    }
    return 0;
}
