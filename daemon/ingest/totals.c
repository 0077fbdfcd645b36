/* Checks each launch's figures, and adds them to its process's sums for each counting block, guard and memory site. */
#include "daemon/ingest/totals.h"

#include <utlist.h>

#include "schema/launch_figures.h"

/* Each array has a spare element, since calloc may give NULL for none. */
static int totals_init(struct store *store, struct totals *totals, struct layout *layout)
{
    totals->layout = layout;
    totals->blocks = calloc(layout_word_count(layout->lengths) + 1, sizeof *totals->blocks);
    totals->decoded = calloc(layout_word_count(layout->lengths) + 1, sizeof *totals->decoded);
    totals->guards = calloc(layout_word_count(layout->guarded_pcs) + 1, GUARD_FIGURE_COUNT * sizeof *totals->guards);
    totals->sites = calloc(layout_site_count(layout->sites) + 1, sizeof *totals->sites);
    return totals->blocks && totals->decoded && totals->guards && totals->sites ? 0 : STORE_OUT_OF_MEMORY(store);
}

int totals_open(struct store *store, struct stored_process *process, int64_t kernel_id, const Wire__Code *code,
                struct totals **out)
{
    if (id_map_count(&process->totals) >= PROCESS_MAX_ENTRIES)
        return STORE_REFUSE(store, "a process may have at most %d kernels", PROCESS_MAX_ENTRIES);
    AUTO(free) struct layout *layout = NULL;
    int err = layouts_add(store, kernel_id, code, &layout);
    if (err)
        return err;
    *out = id_map_get(&process->totals, layout->id, sizeof **out);
    if (!*out)
        return STORE_OUT_OF_MEMORY(store);
    return (*out)->layout ? 0 : totals_init(store, *out, TAKE(layout));
}

/* Leaves the blocks outside the selection at 0. */
static int measure_counts(struct store *store, struct totals *totals, struct bytes blob, struct block_count *sum)
{
    const struct layout *layout = totals->layout;
    size_t block_count = layout_word_count(layout->lengths);
    if (block_count == 0 || launch_counts_decode(blob, totals->decoded, block_count) != 0)
        return STORE_REFUSE(store, "a launch's counts do not match its kernel's %zu counting blocks", block_count);
    unsigned __int128 warps = 0;
    unsigned __int128 threads = 0;
    uint64_t pc = 0;
    for (size_t block = 0; block < block_count; block++) {
        uint64_t length = layout_word(layout->lengths, block);
        if (!layout_selects(layout, pc))
            totals->decoded[block] = (struct block_count){ 0 };
        warps += (unsigned __int128)totals->decoded[block].warps * length;
        threads += (unsigned __int128)totals->decoded[block].threads * length;
        pc += length * layout->instruction_bytes;
    }
    if (warps + totals->instructions.warps > INT64_MAX || threads + totals->instructions.threads > INT64_MAX)
        return STORE_REFUSE(store, "a kernel's counts add up to 2^63 or more");
    *sum = (struct block_count){ .warps = (uint64_t)warps, .threads = (uint64_t)threads };
    return 0;
}

/* Takes what the guards disabled off `enabled`. Each guarded pc is in some counting block. */
static int measure_guards(struct store *store, const struct totals *totals, const Wire__Launch *launch,
                          struct block_count *enabled)
{
    const struct layout *layout = totals->layout;
    size_t guard_count = layout_word_count(layout->guarded_pcs);
    if (launch->n_guards != guard_count * GUARD_FIGURE_COUNT)
        return STORE_REFUSE(store, "a launch's guards do not match its kernel's %zu guarded pcs", guard_count);
    size_t blocks_begun = 0;
    uint64_t block_end_pc = 0;
    for (size_t guard = 0; guard < guard_count; guard++) {
        while (block_end_pc <= layout_word(layout->guarded_pcs, guard))
            block_end_pc += (uint64_t)layout_word(layout->lengths, blocks_begun++) * layout->instruction_bytes;
        struct block_count ran = totals->decoded[blocks_begun - 1];
        const uint64_t *disabled = &launch->guards[guard * GUARD_FIGURE_COUNT];
        if (disabled[GUARD_DISABLED_WARPS] > ran.warps || disabled[GUARD_DISABLED_THREADS] > ran.threads)
            return STORE_REFUSE(store, "a launch's guard at pc %u was false more often than its instruction ran",
                                layout_word(layout->guarded_pcs, guard));
        enabled->warps -= disabled[GUARD_DISABLED_WARPS];
        enabled->threads -= disabled[GUARD_DISABLED_THREADS];
    }
    return 0;
}

static int measure_memory(struct store *store, const struct totals *totals, const Wire__Launch *launch, uint64_t *sum)
{
    size_t site_count = layout_site_count(totals->layout->sites);
    if (launch->n_memory != site_count * MEMORY_FIGURE_COUNT)
        return STORE_REFUSE(store, "a launch's memory figures do not match its kernel's %zu memory sites", site_count);
    unsigned __int128 figures = 0;
    for (size_t i = 0; i < launch->n_memory; i++)
        figures += launch->memory[i];
    if (figures + totals->memory_figures > INT64_MAX)
        return STORE_REFUSE(store, "a kernel's memory figures add up to 2^63 or more");
    *sum = (uint64_t)figures;
    return 0;
}

int totals_measure(struct store *store, struct totals *totals, const Wire__Launch *launch, struct launch_sums *sums)
{
    struct bytes counts = { launch->counts.data, launch->counts.len };
    int err = launch->has_counts ? measure_counts(store, totals, counts, &sums->instructions) : 0;
    sums->enabled_instructions = sums->instructions;
    if (!err && launch->guards_are_measured)
        err = measure_guards(store, totals, launch, &sums->enabled_instructions);
    if (!err && launch->memory_is_measured)
        err = measure_memory(store, totals, launch, &sums->memory_figures);
    return err;
}

static void add_figures(uint64_t *restrict sums, const uint64_t *restrict figures, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += figures[i];
}

void totals_add(struct stored_process *process, struct totals *totals, const Wire__Launch *launch,
                const struct launch_sums *sums)
{
    if (!totals->launches.counts && !totals->launches.memory)
        LL_PREPEND2(process->unflushed_totals, totals, next_unflushed);
    totals->launches.counts += launch->has_counts != 0;
    totals->launches.guards += launch->guards_are_measured != 0;
    totals->launches.memory += launch->memory_is_measured != 0;
    totals->instructions.warps += sums->instructions.warps;
    totals->instructions.threads += sums->instructions.threads;
    totals->memory_figures += sums->memory_figures;

    size_t block_count = launch->has_counts ? layout_word_count(totals->layout->lengths) : 0;
    for (size_t block = 0; block < block_count; block++) {
        totals->blocks[block].warps += totals->decoded[block].warps;
        totals->blocks[block].threads += totals->decoded[block].threads;
    }
    add_figures(totals->guards, launch->guards, launch->n_guards);
    add_figures((uint64_t *)totals->sites, launch->memory, launch->n_memory);
}

void totals_release(void *entry)
{
    struct totals *totals = entry;
    free(totals->layout);
    free(totals->blocks);
    free(totals->decoded);
    free(totals->guards);
    free(totals->sites);
}
