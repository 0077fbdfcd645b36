/* Decodes chunks into `accesses`, a row for each access of a warp, and `lane_accesses`, a row for each of its lanes. */
#include <errno.h>
#include <stdio.h>

#include "proto/access_chunk.h"
#include "schema/allocation_map.h"
#include "schema/decoder.h"
#include "schema/warp_counters.h"

#define SHARED_COLUMNS                                                                                              \
    "launch_id INTEGER, block INTEGER, warp INTEGER, seq INTEGER, pc INTEGER, mask INTEGER, space TEXT, kind TEXT," \
    "width INTEGER, address INTEGER, sm INTEGER, time_ns INTEGER, cluster_rank INTEGER, multicast INTEGER,"         \
    "descriptor INTEGER, coordinates TEXT, im2col_offsets TEXT"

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
    COLUMN_CLUSTER_RANK,
    COLUMN_MULTICAST,
    COLUMN_DESCRIPTOR,
    COLUMN_COORDINATES,
    COLUMN_IM2COL_OFFSETS,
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
    default:
        return __builtin_ctz(scan->lanes_left);
    }
}

/* What the current lane touched. */
struct extent {
    bool has_address; /* Where a tensor's elements lie is known only to its map. */
    bool has_width;
    bool has_rank;
    uint64_t address;
    uint64_t width;
    uint8_t rank;
};

static struct extent scan_extent(const struct access_scan *scan)
{
    const struct access *access = scan->access;
    bool is_copy = access->form == ACCESS_COPY;
    bool is_tensor = is_copy && access_copy_fields(&scan->batch, access)[COPY_DIMENSIONS];
    struct extent extent = {
        .has_address = !is_tensor || access->space != MEMORY_GLOBAL,
        .has_width = !is_tensor,
        .address = access_lane_address(&scan->batch, access, __builtin_ctz(scan->lanes_left)),
        .width = is_copy ? access_copy_fields(&scan->batch, access)[COPY_BYTES] : 1U << access->width_shift,
    };
    uint64_t unread = access->form == ACCESS_TRIMMED ? extent.address & (extent.width - 1) : 0;
    extent.address -= unread;
    extent.width -= unread;
    if (access->space == MEMORY_SHARED && extent.address >> MEMORY_HAS_RANK_BIT == 1) {
        extent.has_rank = true;
        extent.rank = (uint8_t)(extent.address >> MEMORY_WINDOW_BITS);
        extent.address &= (1U << MEMORY_WINDOW_BITS) - 1;
    }
    return extent;
}

static void result_number_if(sqlite3_context *result, bool is_known, uint64_t number)
{
    if (is_known)
        sqlite3_result_int64(result, (int64_t)number);
    else
        sqlite3_result_null(result);
}

static void scan_extent_column(const struct access_scan *scan, enum column column, sqlite3_context *result)
{
    struct extent extent = scan_extent(scan);
    if (column == COLUMN_ADDRESS) {
        result_number_if(result, extent.has_address, extent.address);
    } else if (column == COLUMN_WIDTH) {
        result_number_if(result, extent.has_width, extent.width);
    } else if (column == COLUMN_CLUSTER_RANK) {
        result_number_if(result, extent.has_rank, extent.rank);
    } else {
        bool is_global = scan->access->space == MEMORY_GLOBAL && extent.has_address;
        int64_t id = is_global ? allocation_map_find(&scan->allocations, (int64_t)extent.address) : 0;
        result_number_if(result, id, id);
    }
}

/* As a JSON array. */
static void result_list(sqlite3_context *result, const uint64_t *numbers, uint64_t count)
{
    char text[MEMORY_TENSOR_DIMENSIONS * sizeof "-2147483648," + sizeof "["];
    int length = 0;
    for (uint64_t i = 0; i < count; i++)
        length += sprintf(text + length, "%c%d", i ? ',' : '[', (int32_t)numbers[i]);
    text[length++] = ']';
    sqlite3_result_text(result, count ? text : NULL, length, SQLITE_TRANSIENT);
}

static void scan_copy_column(const struct access_scan *scan, enum column column, sqlite3_context *result)
{
    const uint64_t *copy = access_copy_fields(&scan->batch, scan->access);
    if (!copy)
        sqlite3_result_null(result);
    else if (column == COLUMN_MULTICAST)
        result_number_if(result, copy[COPY_MULTICAST], copy[COPY_MULTICAST]);
    else if (column == COLUMN_DESCRIPTOR)
        result_number_if(result, copy[COPY_DIMENSIONS], copy[COPY_DESCRIPTOR]);
    else if (column == COLUMN_COORDINATES)
        result_list(result, &copy[COPY_COORDINATES], copy[COPY_DIMENSIONS]);
    else
        result_list(result, &copy[COPY_OFFSETS], copy[COPY_OFFSET_COUNT]);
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
    switch (column) {
    case COLUMN_SPACE:
        sqlite3_result_text(result, SPACES[scan->access->space], -1, SQLITE_STATIC);
        break;
    case COLUMN_KIND:
        sqlite3_result_text(result, KINDS[scan->access->kind], -1, SQLITE_STATIC);
        break;
    case COLUMN_WIDTH:
    case COLUMN_ADDRESS:
    case COLUMN_CLUSTER_RANK:
    case COLUMN_ALLOCATION_ID:
        scan_extent_column(scan, column, result);
        break;
    case COLUMN_MULTICAST:
    case COLUMN_DESCRIPTOR:
    case COLUMN_COORDINATES:
    case COLUMN_IM2COL_OFFSETS:
        scan_copy_column(scan, column, result);
        break;
    case COLUMN_SM:
    case COLUMN_TIME_NS:
        sqlite3_result_null(result);
        break;
    default:
        sqlite3_result_int64(result, scan_number(scan, column));
    }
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
