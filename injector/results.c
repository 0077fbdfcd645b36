/* Most counters hold only how the runs differed from the usual, so their figures rest on their block's counts. */
#include "injector/results.h"

#include <errno.h>
#include <string.h>

#include "injector/settings.h"
#include "proto/launch_counts.h"

static size_t thread_counter_count(const struct shape *shape)
{
    return settings_collect(COLLECT_WARPS) ? shape_threads_per_block(shape) : 0;
}

uint32_t results_stripe_bytes(const struct measures *measures, const struct shape *shape)
{
    return measures->end_offset + thread_counter_count(shape) * sizeof(uint64_t);
}

static struct block_count count_of(const struct measures *measures, const uint64_t *sums, uint32_t block)
{
    struct slot_counter counter = results_counter(sums, block);
    if (!measures->blocks[block].is_selected)
        return (struct block_count){ 0 };
    return (struct block_count){ counter.warps, 32 * counter.warps - counter.absent_lanes };
}

static int encode_counts(const struct measures *measures, const uint64_t *sums, struct buffer *out)
{
    AUTO(free) struct block_count *counts = malloc(measures->block_count * sizeof *counts);
    if (!counts)
        return -ENOMEM;
    for (uint32_t i = 0; i < measures->block_count; i++)
        counts[i] = count_of(measures, sums, i);
    return launch_counts_encode(out, counts, measures->block_count);
}

static void read_memory(const struct measures *measures, const uint64_t *sums, uint64_t *out)
{
    const uint64_t *counters = sums + measures->sites_offset / sizeof *sums;
    for (size_t i = 0; i < measures->site_count; i++) {
        struct block_count count = count_of(measures, sums, measures->sites[i].block);
        struct memory_figures figures =
            memory_site_figures(&measures->sites[i], counters + i * MEMORY_SITE_COUNTERS, count.warps, count.threads);
        memcpy(out + i * MEMORY_FIGURE_COUNT, &figures, sizeof figures);
    }
}

static void read_guards(const struct measures *measures, const uint64_t *sums, uint64_t *out)
{
    const uint64_t *counters = sums + measures->guards_offset / sizeof *sums;
    for (size_t i = 0; i < measures->guard_count; i++) {
        struct block_count count = count_of(measures, sums, measures->guards[i].block);
        struct guard_figures figures =
            guard_site_figures(&measures->guards[i], counters + i * GUARD_SITE_COUNTERS, count.warps, count.threads);
        *out++ = figures.idle_warps;
        *out++ = figures.false_threads;
    }
}

static struct numbers after(struct numbers before, size_t count)
{
    return (struct numbers){ before.values + before.count, count };
}

int results_read(const struct measures *measures, const struct shape *shape, const uint64_t *sums, struct results *out)
{
    size_t memory_count = (size_t)measures->site_count * MEMORY_FIGURE_COUNT;
    size_t guard_count = measures->guard_count * (sizeof(struct guard_figures) / sizeof *sums);
    size_t plain_count = measures->user_counter_count + thread_counter_count(shape);
    out->storage = malloc((memory_count + guard_count + plain_count + 1) * sizeof *sums);
    if (!out->storage || encode_counts(measures, sums, &out->counts))
        return -ENOMEM;
    memcpy(&out->head, sums, sizeof out->head);
    out->memory = (struct numbers){ out->storage, memory_count };
    out->guards = after(out->memory, guard_count);
    out->probe_counters = after(out->guards, measures->user_counter_count);
    out->thread_instructions = after(out->probe_counters, thread_counter_count(shape));
    read_memory(measures, sums, out->memory.values);
    read_guards(measures, sums, out->guards.values);
    memcpy(out->probe_counters.values, sums + measures->user_offset / sizeof *sums, plain_count * sizeof *sums);
    return 0;
}

void results_release(struct results *results)
{
    buffer_release(&results->counts);
    free(results->storage);
}
