// The compiled probes that do not write to the rings.
#include <stddef.h>

#include "injector/probes/position_layout.h"
#include "injector/probes/ring_layout.h"
#include "injector/probes/warp.cuh"

static __device__ __forceinline__ uint64_t own_stripe(const slot_argument &slot)
{
    return slot.address + uint64_t(sm_index() & slot.stripe_mask) * slot.stripe_bytes;
}

extern "C" __global__ void note_start(const twin_argument argument)
{
    uint64_t address = own_stripe(argument.slot) + offsetof(slot_head, not_start_ns);
    // The high half of a time's complement is never 0.
    if (!lanes_where(load_pair_now(address).y))
        asm volatile("red.relaxed.gpu.global.max.u64 [%0], %1;" ::"l"(address), "l"(~gpu_time_ns()));
    end_together();
}

extern "C" __global__ void count_thread(const twin_argument argument)
{
    probe_input input = read_input();
    uint64_t address = own_stripe(argument.slot) + argument.slot.threads_offset + thread_index() * sizeof(uint64_t);
    if (lanes_where(input.enabled) && block_is_selected(argument.slot))
        asm volatile("red.relaxed.gpu.global.add.u64 [%0], %1;" ::"l"(address), "l"(input.enabled ? input.address : 0));
    end_together();
}

// However few the active lanes are, they share the entries among them.
static __device__ __forceinline__ void copy_positions(const twin_argument &argument)
{
    uint32_t last = min(sm_index_end(), POSITION_SMS) * POSITION_WARPS_PER_SM * 32 - 1, active = __activemask();
#pragma unroll 1
    for (uint32_t entry = __popc(active & lanes_below()); lanes_where(entry <= last); entry += __popc(active)) {
        uint32_t offset = min(entry, last) * sizeof(lane_position);
        store_quad_now(argument.position_mirror + offset, load_quad_now(argument.positions + offset));
    }
}

static __device__ __forceinline__ void serve_request(const twin_argument &argument)
{
    uint32_t now = nanoseconds(), period = now >> POSITION_PERIOD_SHIFT;
    uint64_t poll_period = argument.positions + offsetof(position_table, poll_period);
    if (lanes_where(now % (1 << POSITION_PERIOD_SHIFT) >> POSITION_WINDOW_SHIFT) ||
        !lanes_where(load_now(poll_period) != period) || !first_to_store(poll_period, period))
        return;
    uint32_t request = load_now(argument.position_mirror + offsetof(position_mirror, request));
    if (!first_to_store(argument.positions + offsetof(position_table, claimed), request))
        return;
    copy_positions(argument);
    asm volatile(
        "st.release.sys.global.u32 [%0], %1;" ::"l"(argument.position_mirror + offsetof(position_mirror, served)),
        "r"(request));
}

extern "C" __global__ void note_position(const twin_argument argument)
{
    probe_input input = read_input();
    uint32_t row = sm_index() % POSITION_SMS * POSITION_WARPS_PER_SM + warp_slot() % POSITION_WARPS_PER_SM;
    // Lanes that stay as they are write to a row that nobody reads, which spares a branch.
    row = bool(input.enabled) & block_is_selected(argument.slot) ? row : POSITION_SMS * POSITION_WARPS_PER_SM;
    store_quad_now(argument.positions + (row * 32 + lane_index()) * sizeof(lane_position),
                   { input.site + 1, argument.launch_tag, block_index(), warp_index() });
    serve_request(argument);
    end_together();
}
