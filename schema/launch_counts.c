/* Decodes each launch's blob of counting blocks into `launch_counts`, a row for each instruction. */
#include "proto/launch_counts.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

#include "schema/decoder.h"

enum column {
    COLUMN_PC = 1,
    COLUMN_WARP_COUNT,
    COLUMN_THREAD_COUNT,
};

/* LEFT JOIN, so that counts whose layout is gone are reported as damaged, not passed over. */
#define SOURCE_QUERY                                                                                           \
    "SELECT launch_id, launch_id, counts, lengths, instruction_bytes, warp_instructions, thread_instructions " \
    "FROM main.stored_launch_counts AS c "                                                                     \
    "LEFT JOIN main.stored_launches AS l ON l.id = c.launch_id "                                               \
    "LEFT JOIN main.stored_layouts AS y ON y.id = c.layout_id "                                                \
    "LEFT JOIN main.stored_kernels AS k ON k.id = y.kernel_id WHERE true"

enum {
    SOURCE_COUNTS = SOURCE_FIRST_OWN_COLUMN,
    SOURCE_LENGTHS,
    SOURCE_INSTRUCTION_BYTES,
    SOURCE_WARP_INSTRUCTIONS,
    SOURCE_THREAD_INSTRUCTIONS,
};

struct count_scan {
    struct buffer memory;
    struct block_count *counts;
    struct bytes lengths;
    size_t block_count;
    uint32_t instruction_bytes;

    size_t next_block;
    uint32_t left_in_block;
    uint64_t next_instruction;
};

static void scan_release(void *state)
{
    buffer_release(&((struct count_scan *)state)->memory);
}

static uint32_t scan_block_length(const struct count_scan *scan, size_t block)
{
    uint32_t length = 0;
    memcpy(&length, scan->lengths.data + block * sizeof length, sizeof length);
    return le32toh(length);
}

/* A blob has no checksum, but it must add up to its launch's totals. */
static bool scan_matches_totals(const struct count_scan *scan, sqlite3_stmt *source)
{
    uint64_t instructions = 0;
    struct block_count sum = { 0 };
    for (size_t block = 0; block < scan->block_count; block++) {
        uint32_t length = scan_block_length(scan, block);
        instructions += length;
        sum.warps += scan->counts[block].warps * length;
        sum.threads += scan->counts[block].threads * length;
    }
    return instructions > 0 && instructions < 1 << DECODED_ROW_BITS &&
           sum.warps == (uint64_t)sqlite3_column_int64(source, SOURCE_WARP_INSTRUCTIONS) &&
           sum.threads == (uint64_t)sqlite3_column_int64(source, SOURCE_THREAD_INSTRUCTIONS);
}

static int scan_load(void *state, const struct source_row *row)
{
    struct count_scan *scan = state;
    *scan = (struct count_scan){
        .memory = scan->memory,
        .lengths = source_blob(row, SOURCE_LENGTHS),
        .instruction_bytes = sqlite3_column_int(row->statement, SOURCE_INSTRUCTION_BYTES),
    };
    scan->block_count = scan->lengths.size / sizeof(uint32_t);
    scan->counts = (struct block_count *)buffer_reserve(&scan->memory, scan->block_count * sizeof *scan->counts);
    if (!scan->counts)
        return -ENOMEM;
    int err = launch_counts_decode(source_blob(row, SOURCE_COUNTS), scan->counts, scan->block_count);
    if (err)
        return err;
    return scan_matches_totals(scan, row->statement) ? 0 : -EBADMSG;
}

static bool scan_step(void *state)
{
    struct count_scan *scan = state;
    while (scan->left_in_block == 0) {
        if (scan->next_block == scan->block_count)
            return false;
        scan->left_in_block = scan_block_length(scan, scan->next_block++);
    }
    scan->left_in_block--;
    scan->next_instruction++;
    return true;
}

static void scan_column(const void *state, int column, sqlite3_context *result)
{
    const struct count_scan *scan = state;
    const struct block_count *count = &scan->counts[scan->next_block - 1];
    if (column == COLUMN_PC)
        sqlite3_result_int64(result, (int64_t)((scan->next_instruction - 1) * scan->instruction_bytes));
    else
        sqlite3_result_int64(result, (int64_t)(column == COLUMN_WARP_COUNT ? count->warps : count->threads));
}

const struct decoder LAUNCH_COUNTS_DECODER = {
    .table_name = "launch_counts",
    .declaration = "CREATE TABLE x(launch_id INTEGER, pc INTEGER, warp_count INTEGER, thread_count INTEGER)",
    .source_query = SOURCE_QUERY,
    .source_order = "launch_id",
    .source_noun = "counts",
    .state_bytes = sizeof(struct count_scan),
    .release = scan_release,
    .load = scan_load,
    .step = scan_step,
    .column = scan_column,
};
