/* Lays the counters out one kind after another. */
#include "sass/measures.h"

#include "sass/slot.h"

/* A user's probe may change registers between two sites that would otherwise be alike. */
static void measure_each_site(struct measures *measures)
{
    for (uint32_t i = 0; i < measures->site_count; i++)
        measures->sites[i].repeats = 0;
    for (uint32_t i = 0; i < measures->guard_count; i++)
        measures->guards[i].repeats = 0;
}

int measures_find(const struct cfg *cfg, const struct selection *selection, uint32_t user_counter_count,
                  struct measures *out)
{
    *out = (struct measures){ .scope = { selection->pc, selection->spaces, selection->blocks.is_set },
                              .user_counter_count = user_counter_count };
    int err = counting_blocks_find(cfg, &out->scope, &out->blocks, &out->block_count);
    if (!err && (selection->collectors & COLLECT_MEMORY))
        err = memory_sites_find(cfg, out->blocks, out->block_count, &out->scope, &out->sites, &out->site_count);
    if (!err && selection->guards)
        err = guard_sites_find(cfg, out->blocks, out->block_count, &out->scope, &out->guards, &out->guard_count);
    if (selection->probe_path)
        measure_each_site(out);
    out->sites_offset = sizeof(struct slot_head) + out->block_count * sizeof(struct slot_counter);
    out->guards_offset = out->sites_offset + out->site_count * sizeof(uint64_t[MEMORY_SITE_COUNTERS]);
    out->user_offset = out->guards_offset + out->guard_count * sizeof(uint64_t[GUARD_SITE_COUNTERS]);
    out->end_offset = out->user_offset + user_counter_count * sizeof(uint64_t);
    return err;
}

void measures_release(struct measures *measures)
{
    free(measures->blocks);
    free(measures->sites);
    free(measures->guards);
}
