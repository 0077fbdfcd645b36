/* Per-process sums of each counting block, and the layouts that say what those blocks are. */
#include "daemon/ingest/totals.h"

#include <endian.h>
#include <string.h>
#include <utlist.h>

static int store_layout(struct store *store, int64_t kernel_id, const Wire__Code *code, int64_t *layout_id)
{
    size_t size_bytes = code->n_counting_block_lengths * sizeof(uint32_t);
    AUTO(free) uint32_t *lengths = malloc(size_bytes);
    if (!lengths)
        return STORE_OUT_OF_MEMORY(store);
    for (size_t block = 0; block < code->n_counting_block_lengths; block++)
        lengths[block] = htole32(code->counting_block_lengths[block]);
    return STORE_RUN(store, layout_id,
                     "INSERT INTO stored_layouts (kernel_id, lengths) VALUES (?, ?) "
                     "ON CONFLICT DO UPDATE SET kernel_id = kernel_id RETURNING id",
                     sql_int(kernel_id), sql_blob(lengths, size_bytes));
}

static int totals_init(struct store *store, struct totals *totals, int64_t kernel_id, const Wire__Code *code)
{
    totals->kernel_id = kernel_id;
    totals->instruction_bytes = code->instruction_bytes;
    totals->block_count = code->n_counting_block_lengths;
    totals->block_lengths = calloc(totals->block_count, sizeof *totals->block_lengths);
    totals->unflushed = calloc(totals->block_count, sizeof *totals->unflushed);
    totals->decoded = calloc(totals->block_count, sizeof *totals->decoded);
    if (!totals->block_lengths || !totals->unflushed || !totals->decoded)
        return STORE_OUT_OF_MEMORY(store);
    memcpy(totals->block_lengths, code->counting_block_lengths, totals->block_count * sizeof *totals->block_lengths);
    return 0;
}

int totals_open(struct store *store, struct stored_process *process, int64_t kernel_id, const Wire__Code *code,
                struct totals **out)
{
    if (id_map_count(&process->totals) >= PROCESS_MAX_ENTRIES)
        return STORE_REFUSE(store, "a process may have at most %d kernels", PROCESS_MAX_ENTRIES);
    int64_t layout_id = 0;
    int err = store_layout(store, kernel_id, code, &layout_id);
    if (err)
        return err;
    *out = id_map_get(&process->totals, layout_id, sizeof **out);
    if (!*out)
        return STORE_OUT_OF_MEMORY(store);
    return (*out)->kernel_id ? 0 : totals_init(store, *out, kernel_id, code);
}

int totals_decode(struct store *store, struct totals *totals, struct bytes blob, struct block_count *instructions)
{
    if (launch_counts_decode(blob, totals->decoded, totals->block_count) != 0)
        return STORE_REFUSE(store, "a launch's counts do not match its kernel's %zu counting blocks",
                            totals->block_count);
    unsigned __int128 warps = 0;
    unsigned __int128 threads = 0;
    for (size_t block = 0; block < totals->block_count; block++) {
        warps += (unsigned __int128)totals->decoded[block].warps * totals->block_lengths[block];
        threads += (unsigned __int128)totals->decoded[block].threads * totals->block_lengths[block];
    }
    if (warps + totals->instructions.warps > INT64_MAX || threads + totals->instructions.threads > INT64_MAX)
        return STORE_REFUSE(store, "a kernel's counts add up to 2^63 or more");
    *instructions = (struct block_count){ .warps = (uint64_t)warps, .threads = (uint64_t)threads };
    return 0;
}

void totals_add_decoded(struct stored_process *process, struct totals *totals, struct block_count instructions)
{
    for (size_t block = 0; block < totals->block_count; block++) {
        totals->unflushed[block].warps += totals->decoded[block].warps;
        totals->unflushed[block].threads += totals->decoded[block].threads;
    }
    totals->instructions.warps += instructions.warps;
    totals->instructions.threads += instructions.threads;
    if (totals->unflushed_launches++ == 0)
        LL_PREPEND2(process->unflushed_totals, totals, next_unflushed);
}

/* The first flush writes the blocks that never ran too: their counts were measured, as 0. */
static int flush_blocks(struct store *store, struct totals *totals, bool is_first)
{
    uint64_t end_pc = 0;
    for (size_t block = 0; block < totals->block_count; block++) {
        struct block_count count = totals->unflushed[block];
        uint64_t first_pc = end_pc;
        end_pc += (uint64_t)totals->block_lengths[block] * totals->instruction_bytes;
        if (!is_first && count.warps == 0 && count.threads == 0)
            continue;
        totals->unflushed[block] = (struct block_count){ 0 };
        int err = STORE_RUN(store, NULL,
                            "INSERT INTO stored_block_totals (totals_id, first_pc, end_pc, warp_count, thread_count) "
                            "VALUES (?1, ?2, ?3, ?4, ?5) "
                            "ON CONFLICT DO UPDATE SET warp_count = warp_count + ?4, thread_count = thread_count + ?5",
                            sql_int(totals->id), sql_int(first_pc), sql_int(end_pc), sql_int(count.warps),
                            sql_int(count.threads));
        if (err)
            return err;
    }
    return 0;
}

static int flush_kernel(struct store *store, const struct stored_process *process, struct totals *totals)
{
    bool is_first = totals->id == 0;
    int err = 0;
    if (is_first)
        err = STORE_RUN(store, &totals->id,
                        "INSERT INTO stored_totals (session_id, process_id, kernel_id, launches) VALUES (?, ?, ?, ?)",
                        sql_int(process->session->id), sql_int(process->id), sql_int(totals->kernel_id),
                        sql_int(totals->unflushed_launches));
    else
        err = STORE_RUN(store, NULL, "UPDATE stored_totals SET launches = launches + ? WHERE id = ?",
                        sql_int(totals->unflushed_launches), sql_int(totals->id));
    totals->unflushed_launches = 0;
    return err ?: flush_blocks(store, totals, is_first);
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

void totals_release(void *entry)
{
    struct totals *totals = entry;
    free(totals->block_lengths);
    free(totals->unflushed);
    free(totals->decoded);
}
