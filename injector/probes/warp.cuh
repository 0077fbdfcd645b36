// What built-in probes are made of: operations by all active lanes together, with no branch in them.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "sass/probe_abi.h"
#include "sass/slot.h"

#define SPECIAL_REGISTER(function, name)                       \
    static __device__ __forceinline__ uint32_t function()      \
    {                                                          \
        uint32_t value;                                        \
        asm volatile("mov.u32 %0, %%" name ";" : "=r"(value)); \
        return value;                                          \
    }

SPECIAL_REGISTER(lane_index, "laneid")
SPECIAL_REGISTER(lanes_below, "lanemask_lt")
SPECIAL_REGISTER(nanoseconds, "globaltimer_lo")
SPECIAL_REGISTER(sm_index, "smid")
SPECIAL_REGISTER(sm_index_end, "nsmid")
SPECIAL_REGISTER(warp_slot, "warpid")

static __device__ __forceinline__ uint64_t gpu_time_ns()
{
    uint64_t value;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(value));
    return value;
}

template <size_t offset> static __device__ __forceinline__ uint32_t input_word()
{
    uint32_t value;
    asm volatile("ld.local.u32 %0, [%1];" : "=r"(value) : "n"(offset));
    // ptxas takes a load from a fixed address to give all lanes one value. It cannot tell that this adds zero.
    return value + (lanes_below() >> 31);
}

template <size_t offset> static __device__ __forceinline__ void set_input_word(uint32_t value)
{
    asm volatile("st.local.u32 [%0], %1;" ::"n"(offset), "r"(value));
}

// All up to `copy`.
static __device__ __forceinline__ probe_input read_input()
{
    constexpr size_t address = offsetof(probe_input, address);
    return { uint64_t(input_word<address + 4>()) << 32 | input_word<address>(), 0,
             input_word<offsetof(probe_input, site)>(), input_word<offsetof(probe_input, enabled)>() };
}

// A probe ends with this. Lanes cannot then leave it apart, and any parting shows in the code, for the linker to see.
static __device__ __forceinline__ void end_together()
{
    __syncwarp();
}

static __device__ __forceinline__ uint32_t block_index()
{
    return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

static __device__ __forceinline__ bool block_is_selected(const slot_argument &slot)
{
    return block_index() - slot.first_block < slot.block_count;
}

static __device__ __forceinline__ uint32_t thread_index()
{
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

static __device__ __forceinline__ uint32_t warp_index()
{
    return thread_index() / 32;
}

static __device__ __forceinline__ uint32_t warps_per_block()
{
    return (blockDim.x * blockDim.y * blockDim.z + 31) / 32;
}

static __device__ __forceinline__ uint32_t highest_lane(uint32_t mask)
{
    return 31 - __clz(mask);
}

static __device__ __forceinline__ uint32_t lowest_lane(uint32_t mask)
{
    return __ffs(mask) - 1;
}

// These name every lane and mean the active ones: a kernel that never diverges is compiled with no wait for the others.
static __device__ __forceinline__ uint32_t lanes_where(bool condition)
{
    return __ballot_sync(~0U, condition);
}

template <class T> static __device__ __forceinline__ T from_lane(T value, uint32_t lane)
{
    return __shfl_sync(~0U, value, lane);
}

static __device__ __forceinline__ uint32_t load_now(uint64_t address)
{
    uint32_t value;
    asm volatile("ld.relaxed.sys.global.u32 %0, [%1];" : "=r"(value) : "l"(address));
    return value;
}

static __device__ __forceinline__ uint2 load_pair_now(uint64_t address)
{
    uint64_t value;
    asm volatile("ld.relaxed.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(address));
    return { uint32_t(value), uint32_t(value >> 32) };
}

static __device__ __forceinline__ uint4 load_quad_now(uint64_t address)
{
    uint4 value;
    asm volatile("ld.relaxed.sys.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
                 : "l"(address));
    return value;
}

static __device__ __forceinline__ void store_now(uint64_t address, uint32_t value)
{
    asm volatile("st.relaxed.sys.global.u32 [%0], %1;" ::"l"(address), "r"(value));
}

static __device__ __forceinline__ void store_pair_now(uint64_t address, uint32_t low, uint32_t high)
{
    asm volatile("st.relaxed.sys.global.u64 [%0], %1;" ::"l"(address), "l"(uint64_t(high) << 32 | low));
}

static __device__ __forceinline__ void store_quad_now(uint64_t address, uint4 value)
{
    asm volatile("st.relaxed.sys.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(value.x), "r"(value.y),
                 "r"(value.z), "r"(value.w));
}

// ptxas branches round an atomic that only one lane does, so in these the other lanes take part, and add zero.
static __device__ __forceinline__ uint32_t add_once(uint64_t address, uint32_t value)
{
    uint32_t active = __activemask();
    value = active & lanes_below() ? 0 : value;
    asm volatile("atom.relaxed.gpu.global.add.u32 %0, [%1], %0;" : "+r"(value) : "l"(address));
    return from_lane(value, lowest_lane(active));
}

static __device__ __forceinline__ void increment_once(uint64_t address)
{
    uint64_t value = !(__activemask() & lanes_below());
    asm volatile("red.relaxed.gpu.global.add.u64 [%0], %1;" ::"l"(address), "l"(value));
}

// Stores the value, and says whether this warp was the one to change it.
static __device__ __forceinline__ bool first_to_store(uint64_t address, uint32_t value)
{
    uint32_t old;
    asm volatile("atom.relaxed.gpu.global.exch.b32 %0, [%1], %2;" : "=r"(old) : "l"(address), "r"(value));
    return lanes_where(old != value);
}
