/* Raises the counters in a twin's slot. */
#include "streams.h"
#include "twin.h"

static void add_to_stripe(const struct kernel_run *run, uint64_t stripe, uint64_t blocks, bool tallies)
{
    const struct slot_argument *slot = &run->argument.slot;
    uint64_t start = slot->address + stripe * slot->stripe_bytes, threads = shape_threads_per_block(&run->shape);
    uint64_t warps = shape_warps_per_block(&run->shape), *thread_counters = (void *)(start + slot->threads_offset);
    struct slot_counter *counter = (void *)(start + sizeof(struct slot_head));
    size_t count = double_probes.counting_blocks ?: (slot->threads_offset - sizeof(struct slot_head)) / sizeof *counter;
    for (size_t i = 0; i < count; i++, counter++) {
        uint64_t runs = blocks * (i ? run->job.trips : 1);
        counter->warps += runs * warps;
        counter->absent_lanes += runs * (32 * warps - threads);
    }
    for (uint64_t i = 0, *others = (void *)counter; i < MOST_PLANTED && others + i < thread_counters; i++)
        others[i] += blocks * warps * run->job.trips * double_probes.planted[i];
    if (tallies && slot->threads_offset + threads * sizeof *thread_counters > slot->stripe_bytes)
        double_report_misuse("a stripe has no room for the threads' counters");
    for (uint64_t thread = 0; tallies && thread < threads; thread++)
        thread_counters[thread] += blocks * (thread + run->job.trips);
}

/* The stripes share the selected blocks. One more takes the others. */
void twin_count(const struct kernel_run *run, bool tallies)
{
    const struct slot_argument *slot = &run->argument.slot;
    uint64_t blocks = shape_blocks(&run->shape), selected = blocks;
    if (slot->first_block || slot->block_count < MIN(blocks, UINT32_MAX))
        selected = MIN(slot->block_count, blocks - MIN(slot->first_block, blocks));
    for (uint64_t stripe = 0; stripe <= slot->stripe_mask; stripe++)
        add_to_stripe(run, stripe, (selected + slot->stripe_mask - stripe) / (slot->stripe_mask + 1), tallies);
    if (selected < blocks)
        add_to_stripe(run, slot->stripe_mask + 1, blocks - selected, false);
}
