/* Kernels that call functions in each way, for builds in which every function has a section of its own. */
#include <cstdio>

#define FUNCTION extern "C" __device__ __noinline__

__device__ int counter;
__device__ int large[1 << 20];
__device__ int primes[1000] = { 2, 3, 5 };
__device__ int *into_large = &large[5];
__constant__ int weights[4] = { 1, 2, 3, 4 };

FUNCTION int shares(int x)
{
    __shared__ int values[64];
    values[threadIdx.x % 64] = x;
    __syncthreads();
    atomicAdd(&counter, x);
    return __shfl_sync(~0U, values[3], 1) * weights[x % 4];
}

FUNCTION int recurses(int n)
{
    return n < 2 ? shares(n) : recurses(n - 1) * 3 + recurses(n - 2);
}

FUNCTION int jumps(int way, int x)
{
    asm volatile("{ cases: .branchtargets add, reverse; brx.idx %1, cases;"
                 "add: add.s32 %0, %0, 7; bra done; reverse: brev.b32 %0, %0; done: }"
                 : "+r"(x)
                 : "r"(way));
    return x;
}

FUNCTION int jumps_again(int way, int x)
{
    asm volatile("{ cases: .branchtargets add, count, shift; brx.idx %1, cases;"
                 "add: add.s32 %0, %0, 9; bra done; count: popc.b32 %0, %0; bra done; shift: shl.b32 %0, %0, 3; done: }"
                 : "+r"(x)
                 : "r"(way));
    return __shfl_sync(~0U, x, 2);
}

FUNCTION int prints(int x)
{
    return printf("%d\n", x);
}

FUNCTION int increments(int x)
{
    return x + 1;
}

FUNCTION int triples(int x)
{
    return x * 3;
}

FUNCTION int (*chooses(int way))(int)
{
    return way ? increments : triples;
}

__device__ int (*operations[2])(int) = { increments, triples };

extern "C" __global__ void calls_directly(int *data)
{
    data[0] = recurses(data[1]);
    data[2] = jumps(data[3], data[4]);
    data[5] = prints(data[6]);
    data[7] = jumps_again(data[8], recurses(data[9]));
}

extern "C" __global__ void calls_nothing(int *data)
{
    data[0] = *into_large;
}

extern "C" __global__ void calls_by_pointer(int *data)
{
    data[0] = operations[data[1]](primes[data[2]]);
}

extern "C" __global__ void stores_pointer(int (**out)(int), int way)
{
    *out = chooses(way);
}
