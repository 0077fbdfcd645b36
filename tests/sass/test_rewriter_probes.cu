/* Probes for the linker: one that keeps the rules of probe_abi.h, and others that each break one. */
#include <cstdio>

#include "injector/probes/warp.cuh"

#define PROBE(name) extern "C" __global__ void name(volatile uint32_t *out)

PROBE(keeps_the_rules)
{
    *out = lanes_where(read_input().enabled);
    end_together();
}

PROBE(uses_a_uniform_predicate)
{
    *out = load_now(uint64_t(out) + 4ULL * gridDim.x + 0x12345678);
    end_together();
}

PROBE(parts_the_lanes)
{
    for (uint32_t turns = read_input().site; turns; turns /= 2)
        *out = turns;
    end_together();
}

PROBE(lets_some_lanes_leave)
{
    if (read_input().enabled)
        return;
    *out = *out / 3 + *out / 5 + *out / 7;
}

PROBE(waits_for_the_block)
{
    __syncthreads();
    *out = 1;
}

PROBE(sleeps)
{
    __nanosleep(*out);
}

PROBE(traps)
{
    __trap();
}

static __device__ __noinline__ uint32_t triple(uint32_t value)
{
    return 3 * value;
}

PROBE(calls_a_function)
{
    *out = triple(*out);
}

PROBE(prints)
{
    printf("%u\n", *out);
}

__device__ uint32_t total;
__constant__ uint32_t factor;

PROBE(uses_a_variable)
{
    total = *out;
}

PROBE(uses_a_constant)
{
    *out = factor;
}

PROBE(uses_shared_memory)
{
    __shared__ volatile uint32_t lanes[32];
    lanes[lane_index()] = *out;
}

PROBE(indexes_its_frame)
{
    volatile uint32_t frame[64];
    frame[*out] = 1;
    *out = frame[*out];
}

PROBE(loads_16_local_bytes)
{
    uint4 words;
    asm volatile("ld.local.v4.u32 {%0, %1, %2, %3}, [0];" : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w));
    *out = words.x + words.y + words.z + words.w;
}

PROBE(writes_past_its_input)
{
    asm volatile("st.local.u32 [%0], %1;" ::"n"(sizeof(probe_input)), "r"(*out));
}
