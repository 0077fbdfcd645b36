/* Decodes each launch's blob of counting blocks into `launch_counts`, a row for each selected instruction. */
#include "proto/launch_counts.h"

#include <errno.h>

#include "schema/decoder.h"
#include "schema/launch_figures.h"
#include "schema/launch_layout.h"

enum column {
    COLUMN_PC = 1,
    COLUMN_WARP_COUNT,
    COLUMN_THREAD_COUNT,
    COLUMN_ENABLED_WARP_COUNT,
    COLUMN_ENABLED_THREAD_COUNT,
};

/* LEFT JOIN, so that counts whose layout is gone are reported as damaged, not passed over. */
#define SOURCE_QUERY                                                                                            \
    "SELECT launch_id, launch_id, counts, lengths, instruction_bytes, warp_instructions, thread_instructions, " \
    "first_pc, end_pc, guards, guarded_pcs "                                                                    \
    "FROM main.stored_launch_counts AS c "                                                                      \
    "LEFT JOIN main.stored_launches AS l ON l.id = c.launch_id "                                                \
    "LEFT JOIN main.stored_layouts AS y ON y.id = l.layout_id "                                                 \
    "LEFT JOIN main.stored_kernels AS k ON k.id = y.kernel_id WHERE true"

enum {
    SOURCE_COUNTS = SOURCE_FIRST_OWN_COLUMN,
    SOURCE_LENGTHS,
    SOURCE_INSTRUCTION_BYTES,
    SOURCE_WARP_INSTRUCTIONS,
    SOURCE_THREAD_INSTRUCTIONS,
    SOURCE_FIRST_PC,
    SOURCE_END_PC,
    SOURCE_GUARDS,
    SOURCE_GUARDED_PCS,
};

struct count_scan {
    struct buffer count_memory;
    struct buffer guard_memory;
    struct block_count *counts;
    struct bytes lengths;
    uint32_t instruction_bytes;
    uint64_t first_pc;
    uint64_t end_pc;
    struct figure_table guards; /* Without figures if they were not measured. */
    struct bytes guarded_pcs;

    size_t next_block;
    uint32_t left_in_block;
    uint64_t next_pc;
    uint64_t pc;
    size_t guard; /* The first at or after `pc`. */
};

static void scan_release(void *state)
{
    struct count_scan *scan = state;
    buffer_release(&scan->count_memory);
    buffer_release(&scan->guard_memory);
}

static bool scan_selects(const struct count_scan *scan, uint64_t pc)
{
    return scan->first_pc <= pc && pc < scan->end_pc;
}

/* A blob has no checksum, but it must add up to its launch's totals. */
static bool scan_matches_totals(const struct count_scan *scan, sqlite3_stmt *source)
{
    uint64_t instructions = 0;
    struct block_count sum = { 0 };
    for (size_t block = 0; block < layout_word_count(scan->lengths); block++) {
        uint32_t length = layout_word(scan->lengths, block);
        if (scan_selects(scan, instructions * scan->instruction_bytes)) {
            sum.warps += scan->counts[block].warps * length;
            sum.threads += scan->counts[block].threads * length;
        }
        instructions += length;
    }
    return instructions > 0 && instructions < 1 << DECODED_ROW_BITS &&
           sum.warps == (uint64_t)sqlite3_column_int64(source, SOURCE_WARP_INSTRUCTIONS) &&
           sum.threads == (uint64_t)sqlite3_column_int64(source, SOURCE_THREAD_INSTRUCTIONS);
}

static int scan_load_guards(struct count_scan *scan, const struct source_row *row)
{
    if (sqlite3_column_type(row->statement, SOURCE_GUARDS) == SQLITE_NULL)
        return 0;
    scan->guarded_pcs = source_blob(row, SOURCE_GUARDED_PCS);
    size_t count = layout_word_count(scan->guarded_pcs);
    scan->guards = (struct figure_table){
        .figures = (uint64_t *)buffer_reserve(&scan->guard_memory, count * GUARD_FIGURE_COUNT * sizeof(uint64_t)),
        .row_count = count,
        .column_count = GUARD_FIGURE_COUNT,
    };
    return scan->guards.figures ? launch_figures_decode(source_blob(row, SOURCE_GUARDS), scan->guards) : -ENOMEM;
}

static int scan_load(void *state, const struct source_row *row)
{
    struct count_scan *scan = state;
    *scan = (struct count_scan){
        .count_memory = scan->count_memory,
        .guard_memory = scan->guard_memory,
        .lengths = source_blob(row, SOURCE_LENGTHS),
        .instruction_bytes = sqlite3_column_int(row->statement, SOURCE_INSTRUCTION_BYTES),
        .first_pc = sqlite3_column_int64(row->statement, SOURCE_FIRST_PC),
        .end_pc = sqlite3_column_int64(row->statement, SOURCE_END_PC),
    };
    size_t block_count = layout_word_count(scan->lengths);
    scan->counts = (struct block_count *)buffer_reserve(&scan->count_memory, block_count * sizeof *scan->counts);
    if (!scan->counts)
        return -ENOMEM;
    int err = launch_counts_decode(source_blob(row, SOURCE_COUNTS), scan->counts, block_count);
    if (err)
        return err;
    return scan_matches_totals(scan, row->statement) ? scan_load_guards(scan, row) : -EBADMSG;
}

static bool scan_next_instruction(struct count_scan *scan)
{
    while (scan->left_in_block == 0) {
        if (scan->next_block == layout_word_count(scan->lengths))
            return false;
        scan->left_in_block = layout_word(scan->lengths, scan->next_block++);
    }
    scan->left_in_block--;
    scan->pc = scan->next_pc;
    scan->next_pc += scan->instruction_bytes;
    return true;
}

static bool scan_step(void *state)
{
    struct count_scan *scan = state;
    do {
        if (!scan_next_instruction(scan))
            return false;
    } while (!scan_selects(scan, scan->pc));
    while (scan->guard < scan->guards.row_count && layout_word(scan->guarded_pcs, scan->guard) < scan->pc)
        scan->guard++;
    return true;
}

static uint64_t scan_disabled(const struct count_scan *scan, unsigned figure)
{
    bool is_guarded = scan->guard < scan->guards.row_count && layout_word(scan->guarded_pcs, scan->guard) == scan->pc;
    return is_guarded ? scan->guards.figures[scan->guard * GUARD_FIGURE_COUNT + figure] : 0;
}

static uint64_t scan_number(const struct count_scan *scan, enum column column)
{
    const struct block_count *count = &scan->counts[scan->next_block - 1];
    switch (column) {
    case COLUMN_PC:
        return scan->pc;
    case COLUMN_WARP_COUNT:
        return count->warps;
    case COLUMN_THREAD_COUNT:
        return count->threads;
    case COLUMN_ENABLED_WARP_COUNT:
        return count->warps - scan_disabled(scan, GUARD_DISABLED_WARPS);
    default:
        return count->threads - scan_disabled(scan, GUARD_DISABLED_THREADS);
    }
}

static void scan_column(const void *state, int column, sqlite3_context *result)
{
    const struct count_scan *scan = state;
    if (column < COLUMN_ENABLED_WARP_COUNT || scan->guards.figures)
        sqlite3_result_int64(result, (int64_t)scan_number(scan, column));
}

const struct decoder LAUNCH_COUNTS_DECODER = {
    .table_name = "launch_counts",
    .declaration = "CREATE TABLE x(launch_id INTEGER, pc INTEGER, warp_count INTEGER, thread_count INTEGER, "
                   "enabled_warp_count INTEGER, enabled_thread_count INTEGER)",
    .source_query = SOURCE_QUERY,
    .source_order = "launch_id",
    .source_noun = "counts",
    .state_bytes = sizeof(struct count_scan),
    .release = scan_release,
    .load = scan_load,
    .step = scan_step,
    .column = scan_column,
};
