// The functions that linked.cu calls. BREV, POPC and PRMT each appear in one place, so that a CPU can count them.
#include <cstdint>

__device__ uint32_t reverse_often(uint32_t value, uint32_t trips)
{
#pragma unroll 1
    for (uint32_t i = 0; i < trips; i++)
        asm volatile("brev.b32 %0, %1;" : "=r"(value) : "r"(value + i));
    return value;
}

__device__ __noinline__ uint32_t climb(uint32_t steps)
{
    uint32_t ones;
    asm volatile("popc.b32 %0, %1;" : "=r"(ones) : "r"(steps));
    return steps < 2 ? ones : climb(steps - 1) * 3 + climb(steps - 2) * ones;
}

__device__ uint32_t choose(uint32_t way, uint32_t value)
{
    asm volatile("{ cases: .branchtargets add, permute, shift; brx.idx %1, cases;"
                 "add: add.u32 %0, %0, 7; bra done;"
                 "permute: prmt.b32 %0, %0, %0, 0x0213; bra done;"
                 "shift: shl.b32 %0, %0, 3; done: }"
                 : "+r"(value)
                 : "r"(way));
    return value;
}

__constant__ uint32_t offsets[2] = { 5, 9 };

// Dividing doubles calls a helper of the compiler's.
__device__ uint32_t swap_and_divide(uint32_t value)
{
    __shared__ uint32_t values[128];
    values[threadIdx.x] = value;
    __syncthreads();
    uint32_t other = __shfl_xor_sync(~0U, values[blockDim.x - 1 - threadIdx.x], 1);
    return other / (threadIdx.x % 2 ? 1e308 : 3.0 + threadIdx.x) + offsets[threadIdx.x % 2];
}

__device__ void scatter(uint32_t *out, uint32_t value)
{
    out[blockIdx.x * blockDim.x + threadIdx.x * 7 % blockDim.x] = value;
}
