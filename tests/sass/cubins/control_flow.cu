/* Kernels whose control flow has a known shape. */
#include <cstdio>

extern "C" __global__ void straight(float *data)
{
    data[threadIdx.x] += 1;
}

extern "C" __global__ void three_loops(volatile int *data, int a, int b, int c)
{
#pragma unroll 1
    for (int i = 0; i < a; i++)
#pragma unroll 1
        for (int j = 0; j < b; j++)
#pragma unroll 1
            for (int k = 0; k < c; k++)
                data[k] = i + j;
}

/* The cycle has two ways in, so neither of its halves dominates the other. */
extern "C" __global__ void irreducible(volatile int *data)
{
    if (data[0])
        goto second;
first:
    data[1] = data[2];
    if (data[3])
        return;
second:
    data[4] = data[5];
    if (data[6])
        goto first;
}

extern "C" __global__ void endless(volatile int *data)
{
    data[0] = 1;
    asm volatile("{ again: bra again; }");
}

/* Written in PTX, since the compiler turns a small switch into comparisons. */
extern "C" __global__ void jump_table(volatile int *data)
{
    asm volatile("{\n"
                 "cases: .branchtargets zero, one, two, three;\n"
                 "brx.idx %1, cases;\n"
                 "zero: st.volatile.u32 [%0], 10; bra done;\n"
                 "one: red.add.u32 [%0 + 4], 11; bra done;\n"
                 "two: red.max.u32 [%0 + 8], 12; bra done;\n"
                 "three: red.xor.b32 [%0 + 12], 13;\n"
                 "done:\n"
                 "}" ::"l"(data),
                 "r"(data[threadIdx.x] & 3));
}

static __device__ __noinline__ int sum_to(volatile int *data, int count)
{
    int sum = 0;
#pragma unroll 1
    for (int i = 0; i < count; i++)
        sum += data[i];
    return sum;
}

extern "C" __global__ void call_in_loop(volatile int *data, int count)
{
#pragma unroll 1
    for (int i = 0; i < count; i++)
        data[i] = sum_to(data, i);
}

static __device__ __noinline__ int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) * 3 + fibonacci(n - 2) * fibonacci(n - 3);
}

extern "C" __global__ void recursion(int *data)
{
    data[0] = fibonacci(data[1]);
}

static __device__ __noinline__ int twice(int x)
{
    return 2 * x;
}

static __device__ __noinline__ int square(int x)
{
    return x * x;
}

__device__ int (*operations[])(int) = { twice, square };

extern "C" __global__ void call_by_pointer(int *data)
{
    data[0] = operations[data[1]](data[2]);
}

extern "C" __global__ void prints(int value)
{
    if (value < 0)
        __trap();
    printf("%d\n", value);
}

extern "C" __global__ void divides(double *data)
{
    data[threadIdx.x] /= data[32];
}

extern "C" __global__ void diverged_shuffle(int *data)
{
    int value = data[threadIdx.x];
    while (value > 1)
        value = __shfl_xor_sync(data[64], value, 1) / 2;
    data[threadIdx.x] = value;
}
