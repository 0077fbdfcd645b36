/*
 * Opens a user's compiled probe and prints a line of JSON with its names. Given more, it puts the probe in a twin of
 * each kernel, writes that to the folder, and prints a line for it. With --operands it lists what hooks would see.
 *
 *     user_probe_tool PROBE [RECORDER CUBIN auto|spill FIRST_PC END_PC FOLDER]
 *     user_probe_tool --operands CUBIN
 */
#include <inttypes.h>
#include <string.h>

#include "injector/probes/ring_layout.h"
#include "sass/rewriter.h"
#include "sass/user/operands.h"
#include "sass/user/probe.h"
#include "tests/sass/read_file.h"
#include "tests/sass/write_twin.h"

enum {
    COUNTERS_OFFSET = 1 << 20,
};

enum argument {
    PROBE = 1,
    RECORDER,
    CUBIN,
    TIER,
    FIRST_PC,
    END_PC,
    FOLDER,
};

static int rewrite(const struct cubin *cubin, const struct cubin_function *kernel, struct probe *probe, char **argv,
                   struct failure *why)
{
    AUTO(cfg_free) struct cfg *cfg = NULL;
    AUTO(free) struct counting_block *blocks = NULL;
    AUTO(cubin_edit_free) struct cubin_edit *edit = NULL;
    struct rewrite_request request = {
        .kernel = kernel,
        .scope.pc = { true, strtoul(argv[FIRST_PC], NULL, 0), strtoul(argv[END_PC], NULL, 0) },
        .probes = &probe,
        .probe_count = 1,
        .argument_bytes = sizeof(struct twin_argument),
        .register_limit = SASS_RZ,
        .tier_is_forced = strcmp(argv[TIER], "spill") == 0,
        .tier = TIER_SPILL,
    };
    int err = cfg_build(cubin, kernel, &cfg, why)
                  ?: counting_blocks_find(cfg, &request.scope, &blocks, &request.block_count)
                  ?: cubin_edit_begin(cubin, kernel, &edit);
    request.cfg = cfg;
    request.blocks = blocks;
    struct rewrite_result result;
    err = err ?: rewrite_kernel(&request, edit, &result, why) ?: write_twin(edit, argv[FOLDER], kernel->symbol, why);
    if (!err)
        printf("\"spills\": %d, \"argument_offset\": %u", result.spills, result.argument.bank_offset);
    return err;
}

static int rewrite_all(const struct user_tool *tool, char **argv, struct failure *why)
{
    AUTO(buffer_release) struct buffer image = { 0 }, recorder_image = { 0 };
    AUTO(cubin_free) struct cubin *cubin = NULL;
    AUTO(compiled_probe_free) struct compiled_probe *code = NULL;
    if (read_file(argv[CUBIN], &image) || cubin_open(buffer_bytes(&image), &cubin, why) ||
        read_file(argv[RECORDER], &recorder_image) ||
        compiled_probe_open(buffer_bytes(&recorder_image), "record", &code, why))
        return 1;
    struct recorder recorder;
    recorder_init(&recorder, code);
    struct cubin_function kernel;
    for (uint32_t cursor = 0; cubin_next_function(cubin, &cursor, &kernel, NULL) > 0;) {
        AUTO(user_probe_free) struct probe *probe = user_probe_new(tool, &recorder, COUNTERS_OFFSET);
        if (!kernel.is_kernel)
            continue;
        printf("{\"name\": \"%s\", \"symbol\": %u, ", kernel.name, kernel.symbol);
        if (rewrite(cubin, &kernel, probe, argv, why))
            printf("\"error\": \"%s\"", why->message);
        puts("}");
    }
    return 0;
}

static int use_probe(int argc, char **argv, struct failure *why)
{
    AUTO(buffer_release) struct buffer image = { 0 };
    AUTO(user_tool_free) struct user_tool *tool = NULL;
    if (read_file(argv[PROBE], &image) || user_tool_open(buffer_bytes(&image), &tool, why))
        return 1;
    size_t count;
    const struct user_name *names = user_tool_names(tool, &count);
    printf("{\"counters\": %u, \"emits\": %d, \"names\": [", user_tool_counter_count(tool),
           user_tool_emits_events(tool));
    for (size_t i = 0; i < count; i++)
        printf("%s[%d, %u, \"%s\", %u]", i ? ", " : "", names[i].kind, names[i].id, names[i].text, names[i].size);
    puts("]}");
    return argc > FOLDER ? rewrite_all(tool, argv, why) : 0;
}

static void print_sources(const struct cfg *cfg, const struct sass_instruction *instruction)
{
    struct operands operands = operands_find(cfg->arch, instruction);
    printf("%" PRIx64 "%016" PRIx64, (uint64_t)(instruction->word >> 64), (uint64_t)instruction->word);
    for (const struct operand *at = operands.sources; at < operands.sources + operands.source_count; at++)
        printf(" %c,%u,%" PRIu64, "ZRUIC"[at->kind], at -> words, at -> value);
    puts("");
}

static int list_operands(const char *path, struct failure *why)
{
    AUTO(buffer_release) struct buffer image = { 0 };
    AUTO(cubin_free) struct cubin *cubin = NULL;
    if (read_file(path, &image) || cubin_open(buffer_bytes(&image), &cubin, why))
        return 1;
    struct cubin_function function;
    for (uint32_t cursor = 0; cubin_next_function(cubin, &cursor, &function, NULL) > 0;) {
        AUTO(cfg_free) struct cfg *cfg = NULL;
        if (cfg_build(cubin, &function, &cfg, why))
            return 1;
        for (uint32_t i = 0; i < cfg->instruction_count; i++)
            print_sources(cfg, &cfg->instructions[i]);
    }
    return 0;
}

int main(int argc, char **argv)
{
    struct failure why = { "cannot read the arguments" };
    bool lists = argc == 3 && strcmp(argv[1], "--operands") == 0;
    if (argc > PROBE && !(lists ? list_operands(argv[2], &why) : use_probe(argc, argv, &why)))
        return 0;
    fprintf(stderr, "%s\n", why.message);
    return 1;
}
