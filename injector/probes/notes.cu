// The compiled probes that write to GPU memory, and not to the rings.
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

extern "C" __global__ void note_position(const twin_argument argument)
{
    probe_input input = read_input();
    uint32_t row = sm_index() % POSITION_SMS * POSITION_WARPS_PER_SM + warp_slot() % POSITION_WARPS_PER_SM;
    // Lanes that stay as they are write to a row that nobody reads, which spares a branch.
    row = bool(input.enabled) & block_is_selected(argument.slot) ? row : POSITION_SMS * POSITION_WARPS_PER_SM;
    store_quad_now(argument.positions + (row * 32 + lane_index()) * sizeof(lane_position),
                   { input.site + 1, argument.launch_tag, block_index(), warp_index() });
    end_together();
}
