/* Reserves and writes cells as the access probe does. */
#include "producer.h"

#include <string.h>

#include "common/clock.h"
#include "proto/access.h"
#include "sass/probe_abi.h"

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
    uint32_t freed = LOAD(host->freed), heartbeat = LOAD(host->heartbeat);
    bool is_beating = __atomic_exchange_n(&device->heartbeat, heartbeat, __ATOMIC_RELAXED) != heartbeat;
    STORE(device->freed, freed);
    STORE(device->silent_polls, is_beating ? 0 : LOAD(device->silent_polls) + 1);
}

static bool reserve_cells(struct claim *claim)
{
    const struct twin_argument *argument = claim->argument;
    struct ring_device_cursor *device = cursor_at(argument->device_cursors, claim->ring);
    struct ring_host_cursor *host = cursor_at(argument->host_cursors, claim->ring);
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

static void encode(struct claim *claim, struct sample sample)
{
    static const uint32_t ROW_SHIFTS[] = {
        [SAMPLE_ONE_ROW] = ACCESS_ONE_ROW, [SAMPLE_TWO_ROWS] = 4, [SAMPLE_SCATTERED] = ACCESS_LISTED
    };
    uint32_t mask = sample_mask(sample), row_shift = ROW_SHIFTS[sample_pattern(sample)];
    int first = __builtin_ctz(mask);
    uint64_t address = sample_address(sample, first);
    uint32_t site = sample_pc(sample) / 16 | sample_space(sample) << PROBE_SITE_SPACE_SHIFT |
                    sample_kind(sample) << PROBE_SITE_KIND_SHIFT | sample_width_shift(sample) << PROBE_SITE_WIDTH_SHIFT;
    add_cell(claim, RING_CELL_ACCESS, &(struct ring_access){ address, mask, site });
    /* As in the probe, a listed record carries the strides that were guessed and did not fit. */
    struct ring_origin origin = {
        .block = sample.block,
        .lane_stride = (int32_t)(sample_address(sample, first + 1) - address),
        .row_stride = row_shift == ACCESS_ONE_ROW ? 0 : (int32_t)(sample_address(sample, first + 16) - address),
        .fields = claim->argument->launch_tag | sample.warp << RING_WARP_SHIFT | row_shift << RING_ROW_SHIFT_SHIFT,
    };
    add_cell(claim, RING_CELL_ORIGIN, &origin);
    for (int lane = 0; lane < 32 && row_shift == ACCESS_LISTED; lane++)
        if (mask >> lane & 1)
            add_cell(claim, RING_CELL_LANE, &(struct ring_lane){ .address = sample_address(sample, lane) });
}

bool producer_claim(const struct twin_argument *argument, uint32_t ring, struct sample sample, struct claim *out)
{
    const struct slot_argument *slot = &argument->slot;
    struct slot_head *records = (void *)(slot->address + (uint64_t)(ring & slot->stripe_mask) * slot->stripe_bytes);
    *out = (struct claim){ .argument = argument, .ring = ring };
    encode(out, sample);
    __atomic_fetch_add(&records->produced, 1, __ATOMIC_RELAXED);
    bool is_granted = reserve_cells(out);
    __atomic_fetch_add(&records->dropped, !is_granted, __ATOMIC_RELAXED);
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

bool producer_write(const struct twin_argument *argument, uint32_t ring, struct sample sample)
{
    struct claim claim;
    if (!producer_claim(argument, ring, sample, &claim))
        return false;
    for (uint32_t i = 0; i < claim.count; i++)
        producer_store_cell(&claim, (sample.seq / SAMPLE_PATTERNS + claim.count - i) % claim.count);
    return true;
}
