/* Reads records out of a ring's cells, checking the lap of each. */
#include "injector/channel/ring.h"

#include <string.h>

#include "common/clock.h"
#include "common/macros.h"
#include "sass/probe_abi.h"
#include "sass/word.h"

enum {
    /* Cells come from the bus, so none is in the cache. */
    PREFETCH_CELLS = 64,
};

/* Far longer than a running warp takes to write the cells that it has been granted. */
static const int64_t HOLE_GRACE_NS = 200 * NS_PER_MS;

static struct ring_cell *cell_at(const struct ring *ring, uint32_t position)
{
    return &ring->cells[position & ((1U << ring->cell_shift) - 1)];
}

/* The bits of a cell's last word from RING_TYPE_SHIFT up. */
static uint32_t mark_of(const struct ring *ring, uint32_t position, enum ring_cell_type type)
{
    return (position >> ring->cell_shift << RING_LAP_SHIFT) >> RING_TYPE_SHIFT | type;
}

/* A cell arrives as one store, so once its last word shows this lap, the rest of it is there too. */
static bool has_mark(const struct ring_cell *cell, uint32_t mark)
{
    return __atomic_load_n(&cell->last_word, __ATOMIC_ACQUIRE) >> RING_TYPE_SHIFT == mark;
}

static bool has_arrived(const struct ring *ring, uint32_t position, enum ring_cell_type type)
{
    return has_mark(cell_at(ring, position), mark_of(ring, position, type));
}

static bool read_cell(const struct ring *ring, uint32_t position, enum ring_cell_type type, void *out)
{
    if (!has_arrived(ring, position, type))
        return false;
    memcpy(out, cell_at(ring, position), RING_CELL_BYTES);
    return true;
}

/* A lap at a time, in which the cells lie in a row and have one mark. */
static bool read_lanes(const struct ring *ring, uint32_t *position, uint32_t count, uint64_t *addresses)
{
    for (uint32_t run; count; count -= run, *position += run) {
        const struct ring_cell *cell = cell_at(ring, *position);
        uint32_t mark = mark_of(ring, *position, RING_CELL_LANE);
        run = MIN(count, (1U << ring->cell_shift) - (uint32_t)(cell - ring->cells));
        for (const struct ring_cell *end = cell + run; cell < end; cell++) {
            __builtin_prefetch(cell + PREFETCH_CELLS);
            if (!has_mark(cell, mark))
                return false;
            memcpy(addresses++, cell, sizeof *addresses);
        }
    }
    return true;
}

static struct access unpack_access(const struct ring_access *access, const struct ring_origin *origin)
{
    unsigned kind = access->site >> PROBE_SITE_KIND_SHIFT & 3, width_shift = access->site >> PROBE_SITE_WIDTH_SHIFT & 7;
    bool is_trimmed = kind == PROBE_KIND_TRIMMED_LOAD, is_copy = width_shift == PROBE_WIDTH_OF_COPY;
    return (struct access){
        .address = access->address,
        .block = origin->block,
        .pc = (access->site & ((1U << PROBE_SITE_INDEX_BITS) - 1)) * SASS_WORD_BYTES,
        .mask = access->mask,
        .lane_stride = origin->lane_stride,
        .row_stride = origin->row_stride,
        .warp = origin->fields >> RING_WARP_SHIFT & 31,
        .row_shift = origin->fields >> RING_ROW_SHIFT_SHIFT & 7,
        .space = access->site >> PROBE_SITE_SPACE_SHIFT & 3,
        .kind = is_trimmed ? MEMORY_LOAD : kind,
        .width_shift = is_copy ? 0 : width_shift,
        .form = is_copy      ? ACCESS_COPY
                : is_trimmed ? ACCESS_TRIMMED
                             : ACCESS_PLAIN,
    };
}

/* Returns STREAM_END for a number that no probe writes. */
static enum stream stream_of(uint32_t site)
{
    if ((site >> PROBE_SITE_SPACE_SHIFT & 3) != PROBE_SPACE_OF_STREAM)
        return STREAM_ACCESSES;
    unsigned stream = site >> PROBE_SITE_STREAM_SHIFT & 7;
    return stream > STREAM_ACCESSES && stream < STREAM_END ? stream : STREAM_END;
}

static void unpack_part(struct access *record, enum stream stream)
{
    if (stream != STREAM_BLOCKS)
        record->pc = record_join_pc(record->pc, record->row_stride & ((1 << RING_PART_BITS) - 1));
    record->row_stride >>= RING_PART_BITS;
    record->space = record->kind = record->width_shift = 0;
    record->form = ACCESS_PLAIN;
}

/* im2col has an offset for each dimension but the first and last, and they share their bits equally. */
static void unpack_offsets(uint32_t packed, unsigned count, uint64_t *fields)
{
    fields[COPY_OFFSET_COUNT] = count;
    for (unsigned i = 0, bits = PROBE_COPY_HALF_BITS / count; i < count; i++)
        fields[COPY_OFFSETS + i] = packed >> i * bits & ((1U << bits) - 1);
}

/* What the copy's form does not call for was never set. */
static void unpack_copy(const struct probe_copy *copy, bool is_destination, uint64_t *fields)
{
    unsigned dimensions = MIN(copy->form & PROBE_COPY_DIMENSIONS_MASK, MEMORY_TENSOR_DIMENSIONS);
    uint64_t low_half = (uint16_t)copy->extent;
    memset(fields, 0, COPY_FIELD_COUNT * sizeof *fields);
    fields[COPY_BYTES] = dimensions ? 0 : low_half * PROBE_COPY_UNIT_BYTES;
    if (is_destination && (copy->form & PROBE_COPY_MULTICAST))
        fields[COPY_MULTICAST] = copy->extent >> PROBE_COPY_HALF_BITS;
    fields[COPY_DESCRIPTOR] = dimensions ? copy->descriptor : 0;
    fields[COPY_DIMENSIONS] = dimensions;
    for (unsigned i = 0; i < dimensions; i++)
        fields[COPY_COORDINATES + i] = (uint64_t)copy->coordinates[i];
    if ((copy->form & PROBE_COPY_IM2COL) && dimensions > 2)
        unpack_offsets(low_half, dimensions - 2, fields);
}

static bool read_copy(const struct ring *ring, uint32_t *position, struct access_batch *batch, struct access *access)
{
    uint64_t words[RING_COPY_CELLS];
    if (!read_lanes(ring, position, RING_COPY_CELLS, words))
        return false;
    struct probe_copy copy;
    memcpy(&copy, words, sizeof copy);
    access->row_shift = ACCESS_LISTED;
    access->lane_stride = 0;
    access->first_listed = batch->listed_count;
    batch->listed[batch->listed_count++] = access->address;
    unpack_copy(&copy, access->kind != MEMORY_LOAD, &batch->listed[batch->listed_count]);
    batch->listed_count += COPY_FIELD_COUNT;
    return true;
}

static bool read_listed(const struct ring *ring, uint32_t *position, struct access_batch *batch, struct access *access)
{
    uint32_t lanes = __builtin_popcount(access->mask);
    if (!read_lanes(ring, position, lanes, batch->listed + batch->listed_count))
        return false;
    access->lane_stride = 0;
    access->first_listed = batch->listed_count;
    batch->listed_count += lanes;
    return true;
}

static bool read_stamp(const struct ring *ring, uint32_t *position, struct access_stamp *out)
{
    struct ring_stamp stamp;
    if (!read_cell(ring, (*position)++, RING_CELL_LANE, &stamp))
        return false;
    *out = (struct access_stamp){ stamp.time_ns, stamp.sm };
    return true;
}

static bool read_record(struct ring *ring, struct access_batch *batch, uint32_t *keys)
{
    struct ring_access first;
    struct ring_origin origin;
    uint32_t position = ring->position;
    __builtin_prefetch(cell_at(ring, position + PREFETCH_CELLS));
    if (!read_cell(ring, position++, RING_CELL_ACCESS, &first) ||
        !read_cell(ring, position++, RING_CELL_ORIGIN, &origin))
        return false;
    struct access access = unpack_access(&first, &origin);
    enum stream stream = stream_of(first.site);
    if (stream != STREAM_ACCESSES)
        unpack_part(&access, stream);
    if (ring_is_stamped(ring, stream) && !read_stamp(ring, &position, &batch->stamps[batch->count]))
        return false;
    if (access.form == ACCESS_COPY ? !read_copy(ring, &position, batch, &access)
                                   : access.row_shift == ACCESS_LISTED && !read_listed(ring, &position, batch, &access))
        return false;
    ring->position = position;
    keys[batch->count] = (origin.fields & ((1U << RING_TAG_BITS) - 1)) * RING_KEY_STREAMS + stream;
    batch->accesses[batch->count++] = access;
    return true;
}

/* It works on copies, which can stay in registers. */
__attribute__((flatten)) uint32_t ring_read(struct ring *ring, struct access_batch *batch, uint32_t *keys)
{
    struct ring reader = *ring;
    struct access_batch filled = *batch;
    while (!ring_batch_is_full(&filled) && read_record(&reader, &filled, keys))
        ;
    uint32_t count = filled.count - batch->count;
    ring->position = reader.position;
    *batch = filled;
    /* Release: the cells have been copied before a warp can learn that it may overwrite them. */
    __atomic_store_n(&ring->cursor->freed, ring->position, __ATOMIC_RELEASE);
    __atomic_store_n(&ring->cursor->heartbeat, ++ring->heartbeat, __ATOMIC_RELAXED);
    return count;
}

/* How many cells from here on have been granted to warps. A record that ends past them is still waiting for room. */
static uint32_t granted_cells(const struct ring *ring)
{
    int32_t reserved = (int32_t)(__atomic_load_n(&ring->cursor->head, __ATOMIC_RELAXED) - ring->position);
    return MAX(0, MIN(reserved, (1 << ring->cell_shift) - RING_MAX_RECORD_CELLS));
}

/* Each cell is emptied, or it would pass for new when its lap's number comes round again. */
static bool skip_to_next_record(struct ring *ring, uint32_t most_cells)
{
    do
        __atomic_store_n(&cell_at(ring, ring->position++)->last_word, 0, __ATOMIC_RELAXED);
    while (--most_cells && !has_arrived(ring, ring->position, RING_CELL_ACCESS));
    return most_cells;
}

void ring_pass_hole(struct ring *ring, int64_t now_ns)
{
    if (!__atomic_load_n(&ring->cursor->abandoned, __ATOMIC_RELAXED))
        return;
    if (!ring->hole.cells || ring->hole.position != ring->position)
        ring->hole = (struct ring_hole){ ring->position, granted_cells(ring), now_ns };
    else if (now_ns - ring->hole.seen_ns >= HOLE_GRACE_NS)
        skip_to_next_record(ring, ring->hole.cells);
}

void ring_salvage(struct ring *ring)
{
    ring->is_exhausted = ring->is_exhausted || !skip_to_next_record(ring, 1U << ring->cell_shift);
}
