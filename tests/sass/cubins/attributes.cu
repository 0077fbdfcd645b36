/* Kernels whose attributes name instructions or limits. */
#include <cstdio>

extern "C" __global__ void mbarrier(int *data)
{
    __shared__ unsigned long long barrier;
    unsigned address = __cvta_generic_to_shared(&barrier);
    asm volatile("mbarrier.init.shared.b64 [%0], 32;" ::"r"(address));
    __syncthreads();
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address));
    data[threadIdx.x] = data[0];
}

extern "C" __global__ void unused_bytes(int *data)
{
    extern __shared__ int4 vectors[];
    int4 vector = vectors[threadIdx.x];
    atomicAdd(data, vector.x + vector.y + vector.w);
    printf("done\n");
}

/* Too many live values for its registers. */
extern "C" __global__ __maxnreg__(24) void spills(volatile int *data)
{
    int values[32];
    for (int &value : values)
        value = *data;
    for (int value : values)
        *data = value;
}

template <int SIZE> __device__ __forceinline__ void use_frame(int *data)
{
    volatile char frame[SIZE];
    frame[data[0]] = 1;
    data[1] = frame[data[2]];
}

extern "C" __global__ void frame_64(int *data)
{
    use_frame<64>(data);
}

extern "C" __global__ void frame_160(int *data)
{
    use_frame<160>(data);
}
