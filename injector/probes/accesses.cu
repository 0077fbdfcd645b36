// The probe of the `accesses` collector: writes one warp's access to a ring.
//
// Every branch here is taken by all active lanes or by none, as probe_abi.h demands. So all lanes do the same
// loads and stores, which cost what one lane's would.
#include <stddef.h>

#include "common/memory_kinds.h"
#include "injector/probes/ring_layout.h"
#include "injector/probes/warp.cuh"
#include "proto/access.h"
#include "sass/probe_abi.h"

struct pattern {
    int32_t lane_stride;
    int32_t row_stride;
    uint32_t row_shift;
};

// Turns a generic address into one within `space`, and says whether it lies there.
static __device__ __forceinline__ bool narrow_to_space(uint64_t &address, uint32_t space)
{
    const void *pointer = reinterpret_cast<const void *>(address);
    uint32_t actual = __isClusterShared(pointer) ? MEMORY_SHARED : __isLocal(pointer) ? MEMORY_LOCAL : MEMORY_GLOBAL;
    // Only lanes that lie in `space` are heeded. The low half of a generic shared address has the block's rank.
    uint64_t kept = space == MEMORY_GLOBAL   ? UINT64_MAX
                    : space == MEMORY_SHARED ? UINT32_MAX
                                             : (1 << MEMORY_WINDOW_BITS) - 1;
    address = (address & kept) | uint64_t(space == MEMORY_SHARED) << MEMORY_HAS_RANK_BIT;
    return actual == space;
}

// Guesses the strides from the first lanes, then checks the guess on all of them.
static __device__ __forceinline__ pattern find_pattern(uint64_t address, uint32_t mask)
{
    uint32_t first = lowest_lane(mask), place = lane_index() - first;
    int64_t distance = address - from_lane(address, first);
    int32_t near = distance;
    if (lanes_where(near != distance) & mask)
        return { 0, 0, ACCESS_LISTED };

    int32_t lane_stride = from_lane(near, first + 1);
    uint32_t strays = lanes_where(near != int64_t(lane_stride) * int32_t(place)) & mask;
    if (!strays)
        return { lane_stride, 0, ACCESS_ONE_ROW };

    uint32_t row_shift = highest_lane((lowest_lane(strays) - first) | 2);
    int32_t row_stride = from_lane(near, first + (1 << row_shift));
    int32_t row = place >> row_shift, column = place - (row << row_shift);
    strays = lanes_where(near != int64_t(lane_stride) * column + int64_t(row_stride) * row) & mask;
    return { lane_stride, row_stride, strays ? ACCESS_LISTED : row_shift };
}

static __device__ __forceinline__ uint64_t device_cursor(const twin_argument &argument, uint32_t ring)
{
    return argument.device_cursors + uint64_t(ring) * RING_CURSOR_BYTES;
}

static __device__ __forceinline__ uint64_t host_cursor(const twin_argument &argument, uint32_t ring)
{
    return argument.host_cursors + uint64_t(ring) * RING_CURSOR_BYTES;
}

// Reads across the bus are scarce, so of all the warps that wait on a ring, one polls in each period.
static __device__ __forceinline__ void poll_reader(const twin_argument &argument, uint32_t ring)
{
    uint32_t period = nanoseconds() >> RING_POLL_SHIFT;
    if (!lanes_where(load_now(device_cursor(argument, ring) + offsetof(ring_device_cursor, poll_period)) != period))
        return;
    if (!first_to_store(device_cursor(argument, ring) + offsetof(ring_device_cursor, poll_period), period))
        return;

    store_now(host_cursor(argument, ring) + offsetof(ring_host_cursor, head),
              load_now(device_cursor(argument, ring) + offsetof(ring_device_cursor, head)));
    uint2 host = load_pair_now(host_cursor(argument, ring) + offsetof(ring_host_cursor, freed));
    bool beating = load_now(device_cursor(argument, ring) + offsetof(ring_device_cursor, heartbeat)) != host.y;
    store_now(device_cursor(argument, ring) + offsetof(ring_device_cursor, heartbeat), host.y);
    uint32_t silent_polls = load_now(device_cursor(argument, ring) + offsetof(ring_device_cursor, silent_polls));
    store_pair_now(device_cursor(argument, ring) + offsetof(ring_device_cursor, freed), host.x,
                   beating ? 0 : silent_polls + 1);
}

// Returns false if the record must be dropped. Nothing is reserved while the reader is known to be silent, which
// bounds the abandoned cells by the number of resident warps.
static __device__ __forceinline__ bool reserve_cells(const twin_argument &argument, uint32_t ring, uint32_t count,
                                                     uint32_t &position)
{
    uint32_t last_chance = UINT32_MAX;
    for (bool reserved = false;;) {
        uint2 cursor = load_pair_now(device_cursor(argument, ring) + offsetof(ring_device_cursor, freed));
        bool silent = lanes_where(cursor.y > argument.patience_polls);
        if (!silent && !reserved) {
            position = add_once(device_cursor(argument, ring) + offsetof(ring_device_cursor, head), count);
            reserved = true;
        }
        // The reader passes over cells that stay unwritten for long, and they are then no longer ours.
        int32_t ahead = position - cursor.x;
        if (lanes_where(reserved && ahead + int32_t(count) <= int32_t(argument.cell_count)))
            return !lanes_where(ahead < 0);
        poll_reader(argument, ring);
        // The silence may be an earlier kernel's, so only a poll made since this warp came confirms it.
        last_chance = min(last_chance, max(cursor.y, argument.patience_polls));
        if (lanes_where(cursor.y > last_chance)) {
            if (reserved)
                store_now(host_cursor(argument, ring) + offsetof(ring_host_cursor, abandoned), 1);
            return false;
        }
    }
}

static __device__ __forceinline__ void store_cell(const twin_argument &argument, uint32_t ring, uint32_t position,
                                                  ring_cell_type type, uint4 cell)
{
    cell.w |= type << RING_TYPE_SHIFT | position >> argument.cell_shift << RING_LAP_SHIFT;
    uint32_t index = ring << argument.cell_shift | (position & argument.cell_mask);
    store_quad_now(argument.cells + uint64_t(index) * RING_CELL_BYTES, cell);
}

static __device__ __forceinline__ void count_record(const twin_argument &argument, uint32_t ring, size_t field)
{
    uint32_t stripe = ring & argument.slot.stripe_mask;
    increment_once(argument.slot.address + uint64_t(stripe) * argument.slot.stripe_bytes + field);
}

static __device__ __forceinline__ bool is_copy(uint32_t site)
{
    return (site >> PROBE_SITE_WIDTH_SHIFT & 7) == PROBE_WIDTH_OF_COPY;
}

template <size_t offset>
static __device__ __forceinline__ void store_copy_cell(const twin_argument &argument, uint32_t ring, uint32_t position,
                                                       bool is_set)
{
    uint2 words = {};
    if (lanes_where(is_set))
        words = { input_word<offsetof(probe_input, copy) + offset>(),
                  input_word<offsetof(probe_input, copy) + offset + 4>() };
    store_cell(argument, ring, position + offset / sizeof(uint64_t), RING_CELL_LANE, { words.x, words.y, 0, 0 });
}

// Reading only what is set also keeps ptxas from joining the loads into ones too wide for a stack's alignment.
static __device__ __forceinline__ void store_copy(const twin_argument &argument, uint32_t ring, uint32_t position)
{
    constexpr size_t coordinates = offsetof(probe_copy, coordinates);
    uint32_t dimensions = input_word<offsetof(probe_input, copy.form)>() & PROBE_COPY_DIMENSIONS_MASK;
    store_copy_cell<offsetof(probe_copy, form)>(argument, ring, position, true);
    store_copy_cell<coordinates>(argument, ring, position, dimensions);
    store_copy_cell<coordinates + 8>(argument, ring, position, dimensions > 2);
    store_copy_cell<coordinates + 16>(argument, ring, position, dimensions > 4);
    store_copy_cell<offsetof(probe_copy, descriptor)>(argument, ring, position, dimensions);
}

static __device__ __forceinline__ void write_record(const twin_argument &argument, probe_input input)
{
    uint64_t address = input.address;
    uint32_t site = input.site, enabled = input.enabled;
    if (lanes_where(site & PROBE_SITE_GENERIC))
        enabled &= narrow_to_space(address, site >> PROBE_SITE_SPACE_SHIFT & 3);
    uint32_t mask = lanes_where(enabled);
    if (!mask)
        return;

    pattern found = find_pattern(address, mask);
    uint32_t ring = (block_index() * warps_per_block() + warp_index()) & argument.ring_mask;
    count_record(argument, ring, offsetof(slot_head, produced));
    uint32_t position = 0;
    uint32_t more_cells = found.row_shift == ACCESS_LISTED ? __popc(mask) : is_copy(site) * RING_COPY_CELLS;
    if (!reserve_cells(argument, ring, RING_RECORD_CELLS + more_cells, position)) {
        count_record(argument, ring, offsetof(slot_head, dropped));
        return;
    }

    uint64_t first = from_lane(address, lowest_lane(mask));
    store_cell(argument, ring, position, RING_CELL_ACCESS,
               { uint32_t(first), uint32_t(first >> 32), mask, site & RING_FIELDS_MASK });
    uint32_t fields = argument.launch_tag | warp_index() << RING_WARP_SHIFT | found.row_shift << RING_ROW_SHIFT_SHIFT;
    store_cell(argument, ring, position + 1, RING_CELL_ORIGIN,
               { block_index(), uint32_t(found.lane_stride), uint32_t(found.row_stride), fields });
    if (found.row_shift != ACCESS_LISTED) {
        if (lanes_where(is_copy(site)))
            store_copy(argument, ring, position + RING_RECORD_CELLS);
        return;
    }
    // A lane that touches no memory repeats the first lane's store.
    uint64_t own = enabled ? address : first;
    position += RING_RECORD_CELLS + (enabled ? __popc(mask & lanes_below()) : 0);
    store_cell(argument, ring, position, RING_CELL_LANE, { uint32_t(own), uint32_t(own >> 32), 0, 0 });
}

extern "C" __global__ void record_access(const twin_argument argument)
{
    write_record(argument, read_input());
    end_together();
}
