/*
 * Rewrites each kernel of a cubin, or those named, and prints a line of JSON for it. With a folder, it writes each
 * twin there. The probe is the function `record`, unless another is named.
 *
 *     rewrite_tool CUBIN auto|uniform|spare|spill REGISTER_LIMIT PROBE_CUBIN[:NAME]|- [FOLDER [KERNEL...]]
 */
#include <string.h>

#include "injector/probes/ring_layout.h"
#include "sass/access_probe.h"
#include "sass/recorder.h"
#include "sass/rewriter.h"
#include "tests/sass/read_file.h"

enum {
    FIRST_KERNEL_ARGUMENT = 6
};

static int write_twin(struct cubin_edit *edit, const char *folder, uint32_t symbol, struct failure *why)
{
    AUTO(buffer_release) struct buffer image = { 0 };
    int err = cubin_edit_finish(edit, &image, why);
    if (err || !folder)
        return err;
    char path[4096];
    snprintf(path, sizeof path, "%s/%u.cubin", folder, symbol);
    FILE *file = fopen(path, "wb");
    if (!file)
        return FAIL(why, -EIO, "cannot write %s", path);
    fwrite(image.data, 1, image.size, file);
    return fclose(file);
}

static int rewrite(const struct cubin *cubin, struct rewrite_request request, const char *folder, struct failure *why)
{
    AUTO(cfg_free) struct cfg *cfg = NULL;
    AUTO(free) struct counting_block *blocks = NULL;
    AUTO(cubin_edit_free) struct cubin_edit *edit = NULL;
    struct rewrite_result result;
    int err = cfg_build(cubin, request.kernel, &cfg, why)
                  ?: counting_blocks_find(cfg, &request.scope, &blocks, &request.block_count)
                  ?: cubin_edit_begin(cubin, request.kernel, &edit);
    request.cfg = cfg;
    request.blocks = blocks;
    err = err ?: rewrite_kernel(&request, edit, &result, why);
    err = err ?: write_twin(edit, folder, request.kernel->symbol, why);
    if (!err)
        printf("\"instructions\": %u, \"blocks\": %u, \"registers\": %u, \"spills\": %d, \"uniform_counters\": %u",
               cfg->instruction_count, request.block_count, result.registers, result.spills, result.uniform_counters);
    return err;
}

static int open_probe(char *argument, struct buffer *image, struct compiled_probe **out, struct failure *why)
{
    if (strcmp(argument, "-") == 0)
        return 0;
    const char *path = strsep(&argument, ":");
    return read_file(path, image) ?: compiled_probe_open(buffer_bytes(image), argument ?: "record", out, why);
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
    AUTO(buffer_release) struct buffer image = { 0 }, probe_image = { 0 };
    AUTO(cubin_free) struct cubin *cubin = NULL;
    AUTO(compiled_probe_free) struct compiled_probe *probe = NULL;
    struct failure why = { "cannot read the arguments" };
    if (argc < 5 || read_file(argv[1], &image) || cubin_open(buffer_bytes(&image), &cubin, &why) ||
        open_probe(argv[4], &probe_image, &probe, &why)) {
        fprintf(stderr, "%s\n", why.message);
        return 1;
    }
    struct recorder recorder;
    recorder_init(&recorder, probe);
    struct caller accesses = { { .kind = &ACCESS_PROBE }, &recorder };
    struct probe *probes[] = { &recorder.probe, &accesses.probe };
    struct cubin_function kernel;
    struct rewrite_request request = {
        .kernel = &kernel,
        .probes = probes,
        .probe_count = probe ? 2 : 0,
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
        if (rewrite(cubin, request, argv[5], &why))
            printf("\"error\": \"%s\"", why.message);
        puts("}");
    }
    return 0;
}
