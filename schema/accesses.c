/* Decodes chunks into `accesses`, a row for each access of a warp, and `lane_accesses`, a row for each of its lanes. */
#include <errno.h>

#include "proto/access_chunk.h"
#include "schema/allocation_map.h"
#include "schema/decoder.h"
#include "schema/warp_counters.h"

#define SHARED_COLUMNS                                                                                              \
    "launch_id INTEGER, block INTEGER, warp INTEGER, seq INTEGER, pc INTEGER, mask INTEGER, space TEXT, kind TEXT," \
    "width INTEGER, address INTEGER, sm INTEGER, time_ns INTEGER"

enum column {
    COLUMN_BLOCK = 1,
    COLUMN_WARP,
    COLUMN_SEQ,
    COLUMN_PC,
    COLUMN_MASK,
    COLUMN_SPACE,
    COLUMN_KIND,
    COLUMN_WIDTH,
    COLUMN_ADDRESS,
    COLUMN_SM,
    COLUMN_TIME_NS,
    COLUMN_LANE,
    COLUMN_ALLOCATION_ID,
};

/* Kind 1 is the wire's Chunk.ACCESSES. */
#define SOURCE_QUERY "SELECT launch_id, id, record_count, data FROM main.stored_chunks WHERE kind = 1"

enum {
    SOURCE_RECORD_COUNT = SOURCE_FIRST_OWN_COLUMN,
    SOURCE_DATA,
};

struct access_scan {
    struct access_codec *codec;
    struct access_batch batch;
    uint32_t next;
    const struct access *access;
    uint32_t lanes_left; /* The lowest is the current one. */
    struct warp_counters counters;
    struct buffer seqs; /* A uint64_t for each access of the batch, if the query uses them. */
    struct allocation_map allocations;
};

static void scan_release(void *state)
{
    struct access_scan *scan = state;
    if (scan->codec)
        access_codec_free(scan->codec);
    warp_counters_clear(&scan->counters);
    buffer_release(&scan->seqs);
    allocation_map_release(&scan->allocations);
}

static int scan_number_accesses(struct access_scan *scan)
{
    uint64_t *seqs = (uint64_t *)buffer_reserve(&scan->seqs, scan->batch.count * sizeof *seqs);
    if (!seqs)
        return -ENOMEM;
    for (uint32_t i = 0; i < scan->batch.count; i++) {
        const struct access *access = &scan->batch.accesses[i];
        uint64_t *counter = warp_counters_find(&scan->counters, access->block, access->warp);
        if (!counter)
            return -ENOMEM;
        seqs[i] = (*counter)++;
    }
    return 0;
}

static int scan_start_launch(struct access_scan *scan, const struct source_row *row)
{
    warp_counters_clear(&scan->counters);
    if (!(row->columns_used & (1U << COLUMN_ALLOCATION_ID)))
        return 0;
    return allocation_map_select(&scan->allocations, sqlite3_db_handle(row->statement),
                                 sqlite3_column_int64(row->statement, SOURCE_LAUNCH_ID));
}

static int scan_load(void *state, const struct source_row *row)
{
    struct access_scan *scan = state;
    if (!scan->codec)
        scan->codec = access_codec_new();
    if (!scan->codec)
        return -ENOMEM;
    int err = access_chunk_decode(scan->codec, source_blob(row, SOURCE_DATA), &scan->batch);
    if (err)
        return err;
    if (scan->batch.count != sqlite3_column_int64(row->statement, SOURCE_RECORD_COUNT))
        return -EBADMSG;
    scan->next = 0;
    scan->lanes_left = 0;
    if (row->starts_launch && (err = scan_start_launch(scan, row)))
        return err;
    return row->columns_used & (1U << COLUMN_SEQ) ? scan_number_accesses(scan) : 0;
}

static bool scan_step_access(void *state)
{
    struct access_scan *scan = state;
    if (scan->next == scan->batch.count)
        return false;
    scan->access = &scan->batch.accesses[scan->next++];
    scan->lanes_left = scan->access->mask;
    return true;
}

static bool scan_step_lane(void *state)
{
    struct access_scan *scan = state;
    scan->lanes_left &= scan->lanes_left - 1;
    return scan->lanes_left || scan_step_access(scan);
}

static int64_t scan_number(const struct access_scan *scan, enum column column)
{
    const struct access *access = scan->access;
    switch (column) {
    case COLUMN_BLOCK:
        return access->block;
    case COLUMN_WARP:
        return access->warp;
    case COLUMN_SEQ:
        return ((const int64_t *)scan->seqs.data)[scan->next - 1];
    case COLUMN_PC:
        return access->pc;
    case COLUMN_MASK:
        return access->mask;
    case COLUMN_WIDTH:
        return 1 << access->width_shift;
    case COLUMN_LANE:
        return __builtin_ctz(scan->lanes_left);
    default:
        return (int64_t)access_lane_address(&scan->batch, access, __builtin_ctz(scan->lanes_left));
    }
}

static void scan_allocation_id(const struct access_scan *scan, sqlite3_context *result)
{
    bool is_global = scan->access->space == MEMORY_GLOBAL;
    int64_t id = is_global ? allocation_map_find(&scan->allocations, scan_number(scan, COLUMN_ADDRESS)) : 0;
    if (id)
        sqlite3_result_int64(result, id);
    else
        sqlite3_result_null(result);
}

static void scan_column(const void *state, int column, sqlite3_context *result)
{
    static const char *const SPACES[4] = {
        [MEMORY_GLOBAL] = "global", [MEMORY_SHARED] = "shared", [MEMORY_LOCAL] = "local", [MEMORY_CONSTANT] = "constant"
    };
    static const char *const KINDS[4] = {
        [MEMORY_LOAD] = "load", [MEMORY_STORE] = "store", [MEMORY_ATOMIC] = "atomic"
    };
    const struct access_scan *scan = state;
    if (column == COLUMN_SPACE)
        sqlite3_result_text(result, SPACES[scan->access->space], -1, SQLITE_STATIC);
    else if (column == COLUMN_KIND)
        sqlite3_result_text(result, KINDS[scan->access->kind], -1, SQLITE_STATIC);
    else if (column == COLUMN_ALLOCATION_ID)
        scan_allocation_id(scan, result);
    else if (column == COLUMN_SM || column == COLUMN_TIME_NS)
        sqlite3_result_null(result);
    else
        sqlite3_result_int64(result, scan_number(scan, column));
}

const struct decoder ACCESSES_DECODER = {
    .table_name = "accesses",
    .declaration = "CREATE TABLE x(" SHARED_COLUMNS ")",
    .source_query = SOURCE_QUERY,
    .source_order = "launch_id, id",
    .source_noun = "accesses",
    .state_bytes = sizeof(struct access_scan),
    .release = scan_release,
    .load = scan_load,
    .step = scan_step_access,
    .column = scan_column,
};

const struct decoder LANE_ACCESSES_DECODER = {
    .table_name = "lane_accesses",
    .declaration = "CREATE TABLE x(" SHARED_COLUMNS ", lane INTEGER, allocation_id INTEGER)",
    .source_query = SOURCE_QUERY,
    .source_order = "launch_id, id",
    .source_noun = "accesses",
    .state_bytes = sizeof(struct access_scan),
    .release = scan_release,
    .load = scan_load,
    .step = scan_step_lane,
    .column = scan_column,
};
