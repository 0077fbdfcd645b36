/* Reserves and writes cells as the recorder does. */
#include "producer.h"

#include <string.h>

#include "common/clock.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

static void *cursor_at(uint64_t cursors, uint32_t ring)
{
    return (void *)(cursors + (uint64_t)ring * RING_CURSOR_BYTES);
}

static void poll_reader(struct ring_device_cursor *device, struct ring_host_cursor *host)
{
    uint32_t period = (uint32_t)clock_monotonic_ns() >> RING_POLL_SHIFT;
    if (__atomic_exchange_n(&device->poll_period, period, __ATOMIC_RELAXED) == period)
        return;
    STORE(host->head, LOAD(device->head));
    STORE(device->is_closed, LOAD(host->is_closed));
    uint32_t freed = LOAD(host->freed), heartbeat = LOAD(host->heartbeat);
    bool is_beating = __atomic_exchange_n(&device->heartbeat, heartbeat, __ATOMIC_RELAXED) != heartbeat;
    STORE(device->freed, freed);
    STORE(device->silent_polls, is_beating ? 0 : LOAD(device->silent_polls) + 1);
}

static uint32_t cells_in_use(const struct ring_device_cursor *device)
{
    uint32_t freed = LOAD(device->freed);
    return LOAD(device->head) - freed;
}

static bool is_full(const struct claim *claim, struct ring_device_cursor *device, struct ring_host_cursor *host)
{
    if (cells_in_use(device) + claim->count <= claim->argument->cell_count / 2)
        return false;
    poll_reader(device, host);
    return cells_in_use(device) + claim->count > claim->argument->cell_count;
}

static bool reserve_cells(struct claim *claim)
{
    const struct twin_argument *argument = claim->argument;
    struct ring_device_cursor *device = cursor_at(argument->device_cursors, claim->ring);
    struct ring_host_cursor *host = cursor_at(argument->host_cursors, claim->ring);
    if (argument->drops_when_full && is_full(claim, device, host))
        return false;
    for (bool is_reserved = false;;) {
        uint32_t freed = LOAD(device->freed);
        bool is_silent = LOAD(device->silent_polls) > argument->patience_polls;
        if (!is_silent && !is_reserved) {
            claim->position = __atomic_fetch_add(&device->head, claim->count, __ATOMIC_RELAXED);
            is_reserved = true;
        }
        int32_t ahead = (int32_t)(claim->position - freed);
        if (is_reserved && ahead + (int32_t)claim->count <= (int32_t)argument->cell_count)
            return ahead >= 0;
        poll_reader(device, host);
        if (is_silent && is_reserved)
            STORE(host->abandoned, 1);
        if (is_silent)
            return false;
        /* Unlike a warp, this thread may be keeping the reader from its core. */
        if (LOAD(device->freed) == freed)
            clock_sleep_ns(1 << RING_POLL_SHIFT);
    }
}

static void add_cell(struct claim *claim, enum ring_cell_type type, const void *cell)
{
    memcpy(claim->cells[claim->count], cell, RING_CELL_BYTES);
    claim->cells[claim->count++][3] |= type << RING_TYPE_SHIFT;
}

struct record sample_record(struct sample sample)
{
    static const uint32_t ROW_SHIFTS[] = {
        [SAMPLE_ONE_ROW] = ACCESS_ONE_ROW, [SAMPLE_TWO_ROWS] = 4, [SAMPLE_SCATTERED] = ACCESS_LISTED
    };
    struct record record = {
        .site = sample_pc(sample) / 16 | sample_space(sample) << PROBE_SITE_SPACE_SHIFT |
                sample_kind(sample) << PROBE_SITE_KIND_SHIFT | sample_width_shift(sample) << PROBE_SITE_WIDTH_SHIFT,
        .block = sample.block,
        .warp = sample.warp,
        .mask = sample_mask(sample),
        .row_shift = ROW_SHIFTS[sample_pattern(sample)],
        .stamp = sample_stamp(sample),
    };
    if (sample.stream != STREAM_ACCESSES)
        record.site = site_in_stream(sample.stream, sample_pc(sample), sample_part(sample));
    for (int lane = 0; lane < 32; lane++)
        record.values[lane] = sample_address(sample, lane);
    return record;
}

static enum stream stream_of(uint32_t site)
{
    bool is_access = (site >> PROBE_SITE_SPACE_SHIFT & 3) != PROBE_SPACE_OF_STREAM;
    return is_access ? STREAM_ACCESSES : site >> PROBE_SITE_STREAM_SHIFT & 7;
}

/* As in the probe, a listed record carries the strides that were guessed and did not fit. */
static struct ring_origin origin_of(const struct record *record, uint32_t launch_tag)
{
    unsigned first = __builtin_ctz(record->mask), row_lanes = 1U << (record->row_shift ?: 4);
    uint32_t row_stride = record->values[(first + row_lanes) % 32] - record->values[first];
    if (stream_of(record->site) != STREAM_ACCESSES)
        row_stride = row_stride << RING_PART_BITS | record->site >> PROBE_SITE_PART_SHIFT;
    return (struct ring_origin){
        .block = record->block,
        .lane_stride = (int32_t)(record->values[(first + 1) % 32] - record->values[first]),
        .row_stride = (int32_t)row_stride,
        .fields = launch_tag | record->warp << RING_WARP_SHIFT | record->row_shift << RING_ROW_SHIFT_SHIFT,
    };
}

static void encode(struct claim *claim, const struct record *record)
{
    uint64_t first = record->values[__builtin_ctz(record->mask)];
    add_cell(claim, RING_CELL_ACCESS, &(struct ring_access){ first, record->mask, record->site & RING_FIELDS_MASK });
    struct ring_origin origin = origin_of(record, claim->argument->launch_tag);
    add_cell(claim, RING_CELL_ORIGIN, &origin);
    if (claim->argument->stamps_all || stream_of(record->site) == STREAM_WARPS)
        add_cell(claim, RING_CELL_LANE, &(struct ring_stamp){ record->stamp.time_ns, record->stamp.sm, 0 });
    for (int lane = 0; lane < 32 && record->row_shift == ACCESS_LISTED; lane++)
        if (record->mask >> lane & 1)
            add_cell(claim, RING_CELL_LANE, &(struct ring_lane){ .address = record->values[lane] });
}

bool producer_claim(const struct twin_argument *argument, uint32_t ring, struct record record, struct claim *out)
{
    const struct slot_argument *slot = &argument->slot;
    struct slot_head *head = (void *)(slot->address + (uint64_t)(ring & slot->stripe_mask) * slot->stripe_bytes);
    struct ring_device_cursor *device = cursor_at(argument->device_cursors, ring);
    *out = (struct claim){ .argument = argument, .ring = ring };
    encode(out, &record);
    __atomic_fetch_add(&head->produced, 1, __ATOMIC_RELAXED);
    bool is_closed = LOAD(device->is_closed);
    bool is_granted = !is_closed && !record.follows_a_drop && reserve_cells(out);
    __atomic_fetch_add(is_closed ? &head->capped : &head->dropped, !is_granted, __ATOMIC_RELAXED);
    return is_granted;
}

/* The GPU stores a cell at once. To a reader that starts at the last word, this is the same. */
void producer_store_cell(const struct claim *claim, uint32_t index)
{
    const struct twin_argument *argument = claim->argument;
    uint32_t position = claim->position + index;
    uint64_t place = claim->ring << argument->cell_shift | (position & argument->cell_mask);
    uint32_t *words = (uint32_t *)(argument->cells + place * RING_CELL_BYTES);
    memcpy(words, claim->cells[index], 3 * sizeof *words);
    STORE(words[3], claim->cells[index][3] | position >> argument->cell_shift << RING_LAP_SHIFT);
}

bool producer_write(const struct twin_argument *argument, uint32_t ring, struct record record)
{
    struct claim claim;
    if (!producer_claim(argument, ring, record, &claim))
        return false;
    for (uint32_t i = 0; i < claim.count; i++)
        producer_store_cell(&claim, (claim.position / 3 + claim.count - i) % claim.count);
    return true;
}
