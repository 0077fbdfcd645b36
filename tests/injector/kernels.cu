// Kernels for the injector to rewrite and the double to load. Each starts with the parameters of a `struct job`.
#include <stdint.h>

// The double finds this immediate in a kernel's code, and so knows which variant it was given.
constexpr int SIGNATURE = 0x5eed0000 + VARIANT;

__device__ int total;
__constant__ int scale[4] = { 1, 2, 3, 4 };
__constant__ int offset = 5;

// The first counting block ends with the guard, and the store is in the second.
static __device__ __forceinline__ void store(int *out, int trips, char action, int value)
{
    if (threadIdx.x >= trips)
        return;
    out[threadIdx.x] = (value + action) ^ SIGNATURE;
}

extern "C" __global__ void plain(int *out, int trips, char action)
{
    store(out, trips, action, 0);
}

extern "C" __global__ void other(int *out, int trips, char action)
{
    store(out, trips, action, blockIdx.x);
}

extern "C" __global__ void ncclDevKernel_AllReduce(int *out, int trips, char action)
{
    store(out, trips, action, 0);
}

extern "C" __global__ void stateful(int *out, int trips, char action)
{
    store(out, trips, action, atomicAdd(&total, trips) * scale[trips % 4] + offset);
}

static __device__ __noinline__ int descend(int depth)
{
    return depth ? __brev(descend(depth - 1)) : threadIdx.x;
}

extern "C" __global__ void recursive(int *out, int trips, char action)
{
    store(out, trips, action, descend(trips));
}

namespace space
{
__global__ void mangled(int *out, int trips, char action)
{
    store(out, trips, action, 0);
}
} // namespace space

// It takes all the registers that a block of 1024 threads can have.
extern "C" __global__ void __launch_bounds__(1024) greedy(volatile int *out, int trips, char action)
{
    int values[60];
#pragma unroll
    for (int i = 0; i < 60; i++)
        values[i] = out[threadIdx.x + i];
#pragma unroll
    for (int i = 60; i--;)
        out[threadIdx.x + i] = values[i] + trips;
    store(const_cast<int *>(out), trips, action, 0);
}

// Its parameters leave no room for another.
struct ballast {
    char bytes[4352 - 16];
};

extern "C" __global__ void laden(int *out, int trips, char action, ballast ballast)
{
    store(out, trips, action, ballast.bytes[0]);
}
