/*
 * Gives each kernel of a cubin the probes of `memory` and of guards, writes its twin to FOLDER/SYMBOL.cubin, and prints
 * a line of JSON with its sites. Their figures are those of the counters in FOLDER/SYMBOL.stripe, if there is one.
 *
 *     memory_tool CUBIN spare|spill FOLDER [FIRST_PC END_PC SPACES]
 */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "sass/measures.h"
#include "sass/memory_probe.h"
#include "sass/rewriter.h"
#include "sass/slot.h"
#include "tests/sass/read_file.h"
#include "tests/sass/write_twin.h"

struct totals {
    uint64_t warps;
    uint64_t threads;
};

static struct totals block_totals(const uint8_t *stripe, uint32_t block)
{
    struct slot_counter counter = ((const struct slot_counter *)(stripe + sizeof(struct slot_head)))[block];
    return (struct totals){ counter.warps, counter.warps * MEMORY_WARP_LANES - counter.absent_lanes };
}

static void print_sites(const struct measures *measures, const uint8_t *stripe)
{
    const uint64_t *counters = (const uint64_t *)(stripe + measures->sites_offset);
    for (uint32_t i = 0; i < measures->site_count; i++, counters += MEMORY_SITE_COUNTERS) {
        const struct memory_site *site = &measures->sites[i];
        struct totals totals = block_totals(stripe, site->block);
        struct memory_figures figures = memory_site_figures(site, counters, totals.warps, totals.threads);
        printf("%s{\"pc\": %u, \"space\": %d, \"kind\": %d, \"has_cost\": %d, \"repeats\": %u, ", i ? ", " : "",
               site->pc, site->space, site->kind, site->has_cost, site->repeats);
        printf("\"figures\": [%" PRIu64 ", %" PRIu64 ", %" PRIu64 ", %" PRIu64 ", %" PRIu64 "]}", figures.requests,
               figures.lanes, figures.bytes, figures.cost, figures.ideal_cost);
    }
}

static void print_guards(const struct measures *measures, const uint8_t *stripe)
{
    const uint64_t *counters = (const uint64_t *)(stripe + measures->guards_offset);
    for (uint32_t i = 0; i < measures->guard_count; i++, counters += GUARD_SITE_COUNTERS) {
        const struct guard_site *site = &measures->guards[i];
        struct totals totals = block_totals(stripe, site->block);
        struct guard_figures figures = guard_site_figures(site, counters, totals.warps, totals.threads);
        printf("%s[%u, %" PRIu64 ", %" PRIu64 "]", i ? ", " : "", site->pc, figures.idle_warps, figures.false_threads);
    }
}

static void print_figures(const struct measures *measures, const char *folder, const struct cubin_function *kernel)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%u.stripe", folder, kernel->symbol);
    AUTO(buffer_release) struct buffer stored = { 0 };
    AUTO(free) uint8_t *stripe = calloc(1, measures->end_offset);
    if (!stripe)
        abort();
    if (!read_file(path, &stored) && stored.size == measures->end_offset)
        memcpy(stripe, stored.data, stored.size);
    printf("{\"name\": \"%s\", \"symbol\": %u, \"counters\": [%u, %u, %u], \"sites\": [", kernel->name, kernel->symbol,
           measures->sites_offset, measures->guards_offset, measures->end_offset);
    print_sites(measures, stripe);
    printf("], \"guards\": [");
    print_guards(measures, stripe);
    puts("]}");
}

static int rewrite(const struct cubin *cubin, const struct cubin_function *kernel, const struct selection *selection,
                   char **argv, struct failure *why)
{
    AUTO(cfg_free) struct cfg *cfg = NULL;
    AUTO(measures_release) struct measures measures = { 0 };
    AUTO(cubin_edit_free) struct cubin_edit *edit = NULL;
    int err = cfg_build(cubin, kernel, &cfg, why)
                  ?: measures_find(cfg, selection, 0, &measures)
                  ?: cubin_edit_begin(cubin, kernel, &edit);
    if (err)
        return err;
    struct memory_probe memory;
    struct guard_probe guards;
    memory_probe_init(&memory, measures.sites, measures.site_count, measures.sites_offset);
    guard_probe_init(&guards, measures.guards, measures.guard_count, measures.guards_offset);
    struct probe *probes[] = { &memory.probe, &guards.probe };
    struct rewrite_request request = {
        .kernel = kernel,
        .cfg = cfg,
        .blocks = measures.blocks,
        .block_count = measures.block_count,
        .scope = measures.scope,
        .probes = probes,
        .probe_count = 2,
        .argument_bytes = sizeof(struct slot_argument),
        .register_limit = UINT8_MAX,
        .tier_is_forced = true,
        .tier = strcmp(argv[2], "spill") == 0 ? TIER_SPILL : TIER_SPARE,
    };
    struct rewrite_result result;
    err = rewrite_kernel(&request, edit, &result, why) ?: write_twin(edit, argv[3], kernel->symbol, why);
    if (!err)
        print_figures(&measures, argv[3], kernel);
    return err;
}

int main(int argc, char **argv)
{
    AUTO(buffer_release) struct buffer image = { 0 };
    AUTO(cubin_free) struct cubin *cubin = NULL;
    struct failure why = { "cannot read the arguments" };
    struct selection selection = { .collectors = COLLECT_MEMORY, .guards = true };
    if (argc == 7) {
        selection.pc = (struct interval){ .is_set = true, strtoul(argv[4], NULL, 0), strtoul(argv[5], NULL, 0) };
        selection.spaces = strtoul(argv[6], NULL, 0);
    }
    int err = argc < 4 || read_file(argv[1], &image) || cubin_open(buffer_bytes(&image), &cubin, &why);
    struct cubin_function kernel;
    for (uint32_t cursor = 0; !err && cubin_next_function(cubin, &cursor, &kernel, NULL) > 0;)
        err = kernel.is_kernel && rewrite(cubin, &kernel, &selection, argv, &why);
    if (err)
        fprintf(stderr, "%s\n", why.message);
    return err;
}
