/* Moves the sums held in memory into the rows behind `instruction_counts` and `memory_sites`. */
#include "daemon/ingest/totals_flush.h"

#include "common/memory_names.h"
#include "daemon/ingest/row_batch.h"
#include "daemon/ingest/totals.h"
#include "schema/launch_figures.h"

/* The first flush writes the selected blocks that never ran too: their counts were measured, as 0. */
static int flush_blocks(struct store *store, struct totals *totals)
{
    ROW_BATCH(batch, store, "stored_block_totals (totals_id, first_pc, end_pc, warp_count, thread_count)",
              "(?, ?, ?, ?, ?)",
              "ON CONFLICT DO UPDATE SET warp_count = warp_count + excluded.warp_count, "
              "thread_count = thread_count + excluded.thread_count");
    const struct layout *layout = totals->layout;
    uint64_t end_pc = 0;
    for (size_t block = 0; block < layout_word_count(layout->lengths); block++) {
        struct block_count count = totals->blocks[block];
        uint64_t first_pc = end_pc;
        end_pc += (uint64_t)layout_word(layout->lengths, block) * layout->instruction_bytes;
        totals->blocks[block] = (struct block_count){ 0 };
        if (count.warps || count.threads || (!totals->has_block_rows && layout_selects(layout, first_pc)))
            ROW_BATCH_ADD(&batch, sql_int(totals->id), sql_int(first_pc), sql_int(end_pc), sql_int(count.warps),
                          sql_int(count.threads));
    }
    totals->has_block_rows = true;
    return row_batch_finish(&batch);
}

static int flush_guards(struct store *store, struct totals *totals)
{
    ROW_BATCH(batch, store, "stored_guard_totals (totals_id, pc, disabled_warps, disabled_threads)", "(?, ?, ?, ?)",
              "ON CONFLICT DO UPDATE SET disabled_warps = disabled_warps + excluded.disabled_warps, "
              "disabled_threads = disabled_threads + excluded.disabled_threads");
    struct bytes pcs = totals->layout->guarded_pcs;
    for (size_t guard = 0; guard < layout_word_count(pcs); guard++) {
        uint64_t *disabled = &totals->guards[guard * GUARD_FIGURE_COUNT];
        if (disabled[GUARD_DISABLED_WARPS] || disabled[GUARD_DISABLED_THREADS])
            ROW_BATCH_ADD(&batch, sql_int(totals->id), sql_int(layout_word(pcs, guard)),
                          sql_int(disabled[GUARD_DISABLED_WARPS]), sql_int(disabled[GUARD_DISABLED_THREADS]));
        disabled[GUARD_DISABLED_WARPS] = disabled[GUARD_DISABLED_THREADS] = 0;
    }
    return row_batch_finish(&batch);
}

static int flush_sites(struct store *store, struct totals *totals)
{
    ROW_BATCH(batch, store,
              "stored_site_totals (totals_id, site, pc, space, kind, width, requests, lanes, bytes, cost, ideal_cost)",
              "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
              "ON CONFLICT DO UPDATE SET requests = requests + excluded.requests, lanes = lanes + excluded.lanes, "
              "bytes = bytes + excluded.bytes, cost = cost + excluded.cost, "
              "ideal_cost = ideal_cost + excluded.ideal_cost");
    struct bytes sites = totals->layout->sites;
    for (size_t site = 0; site < layout_site_count(sites); site++) {
        struct memory_figures sum = totals->sites[site];
        bool has_cost = layout_site_word(sites, site, SITE_HAS_COST);
        totals->sites[site] = (struct memory_figures){ 0 };
        if (sum.requests)
            ROW_BATCH_ADD(&batch, sql_int(totals->id), sql_int(site), sql_int(layout_site_word(sites, site, SITE_PC)),
                          sql_text(memory_space_name(layout_site_word(sites, site, SITE_SPACE))),
                          sql_text(memory_kind_name(layout_site_word(sites, site, SITE_KIND))),
                          sql_int(layout_site_word(sites, site, SITE_WIDTH)), sql_int(sum.requests), sql_int(sum.lanes),
                          sql_int(sum.bytes), sql_optional(has_cost, sum.cost), sql_optional(has_cost, sum.ideal_cost));
    }
    return row_batch_finish(&batch);
}

static int flush_kernel(struct store *store, const struct stored_process *process, struct totals *totals)
{
    struct launch_tally launches = totals->launches;
    totals->launches = (struct launch_tally){ 0 };
    int err = STORE_RUN(store, &totals->id,
                        "INSERT INTO stored_totals "
                        "(id, session_id, process_id, kernel_id, launches, guard_launches, memory_launches) "
                        "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE SET launches = launches + ?5, "
                        "guard_launches = guard_launches + ?6, memory_launches = memory_launches + ?7 RETURNING id",
                        sql_id(totals->id), sql_int(process->session->id), sql_int(process->id),
                        sql_int(totals->layout->kernel_id), sql_int(launches.counts), sql_int(launches.guards),
                        sql_int(launches.memory));
    if (!err && launches.counts)
        err = flush_blocks(store, totals);
    if (!err && launches.guards)
        err = flush_guards(store, totals);
    if (!err && launches.memory)
        err = flush_sites(store, totals);
    return err;
}

int totals_flush(struct store *store, struct stored_process *process)
{
    while (process->unflushed_totals) {
        struct totals *totals = process->unflushed_totals;
        process->unflushed_totals = totals->next_unflushed;
        int err = flush_kernel(store, process, totals);
        if (err)
            return err;
    }
    return 0;
}
