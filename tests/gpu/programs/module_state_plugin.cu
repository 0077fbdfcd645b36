// Built once for each ROUNDS. The kernel's own code is the same in all of them, and only its callee differs.
#include <cstdint>

__device__ uint32_t launches;
__device__ uint32_t large[64 << 20];

__device__ __noinline__ uint32_t scramble(uint32_t value)
{
#pragma unroll 1
    for (uint32_t i = 0; i < ROUNDS; i++)
        asm volatile("brev.b32 %0, %1;" : "=r"(value) : "r"(value + i));
    return value;
}

extern "C" __global__ void step(uint32_t *out)
{
    large[threadIdx.x << 20] += atomicAdd(&launches, 1) / 32 + 1;
    out[threadIdx.x] += scramble(large[threadIdx.x << 20]);
}
