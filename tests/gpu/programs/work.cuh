// A kernel whose counts show how it was launched: each warp runs BREV `trips` times.
#pragma once

#include "check.cuh"

static __device__ __forceinline__ uint32_t reverse_often(uint32_t value, uint32_t trips)
{
#pragma unroll 1
    for (uint32_t i = 0; i < trips; i++)
        value = __brev(value + i);
    return value;
}

extern "C" __global__ void work(uint32_t *out, uint32_t trips)
{
    atomicAdd(out + threadIdx.x, reverse_often(threadIdx.x + trips, trips));
}
