// Kernels that leave a probe no room, each in another way. test_crowded.py works out their accesses for itself.
#include "check.cuh"

typedef volatile uint32_t word;

enum {
    DATA_WORDS = 1 << 17,
    UNIFORM_VALUES = 60,
    FLAGS = 8,
};

// It holds all its values at once, through a loop that parts the lanes.
template <int count> static __device__ __forceinline__ void hold_values(word *data, uint32_t threads)
{
    uint32_t values[count], sum = 0;
    word *own = data + threadIdx.x;
#pragma unroll
    for (int k = 0; k < count; k++)
        values[k] = own[k * threads];
#pragma unroll 1
    for (uint32_t trip = 0; trip < threadIdx.x % 3; trip++)
        sum += own[trip * threads];
#pragma unroll
    for (int k = 0; k < count; k++)
        own[k * threads] = sum = sum * 31 + values[count - 1 - k];
}

extern "C" __global__ void __launch_bounds__(256, 1) every_register(word *data)
{
    hold_values<250>(data, 256);
}

extern "C" __global__ void __launch_bounds__(1024) full_block(word *data)
{
    hold_values<59>(data, 1024);
}

#define EIGHT(F, first) \
    F(first), F(first + 1), F(first + 2), F(first + 3), F(first + 4), F(first + 5), F(first + 6), F(first + 7)
#define SUM(index) "+r"(sums[index])

// The first matrix comes from registers, which the multiplication reads in the background, as it writes the sums.
static __device__ __forceinline__ void multiply(word *data, const uint32_t *tile, uint32_t trips)
{
    const uint64_t strides = uint64_t(128 / 16) << 16 | uint64_t(256 / 16) << 32;
    uint64_t second = __cvta_generic_to_shared(tile) % (1 << 18) / 16 | strides;
    uint32_t sums[16] = {}, first = data[threadIdx.x], total = 0;
#pragma unroll 1
    for (uint32_t trip = 0; trip < trips; trip++) {
        asm volatile("wgmma.fence.sync.aligned;" : EIGHT(SUM, 0), EIGHT(SUM, 8)::"memory");
        asm volatile("wgmma.mma_async.sync.aligned.m64n32k32.s32.u8.u8 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10,"
                     "%11, %12, %13, %14, %15}, {%16, %16, %16, %16}, %17, 1;"
                     : EIGHT(SUM, 0), EIGHT(SUM, 8)
                     : "r"(first), "l"(second));
        asm volatile("wgmma.commit_group.sync.aligned;");
#pragma unroll 1
        for (uint32_t k = 0; k <= trip % 3; k++)
            data[1024 + k * 384 + threadIdx.x] = total += data[threadIdx.x];
        asm volatile("wgmma.wait_group.sync.aligned 0;" : EIGHT(SUM, 0), EIGHT(SUM, 8)::"memory");
    }
    for (uint32_t sum : sums)
        total = total * 31 + sum;
    data[threadIdx.x] = total;
}

// One warp group gives up all the registers that it can, and the other two take them.
extern "C" __global__ void __launch_bounds__(384, 1) resized(word *data, uint32_t trips)
{
    __shared__ __align__(128) uint32_t tile[384];
    tile[threadIdx.x] = threadIdx.x * 0x01030507;
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    if (threadIdx.x < 128) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
        hold_values<16>(data + 65536, 128);
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
        multiply(data, tile, trips);
    }
}

// An mbarrier is made by a uniform instruction, so its guard and its address are kept in uniform registers.
static __device__ __forceinline__ void init_barrier_if(bool wanted, uint32_t address)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p mbarrier.init.shared.b64 [%1], 1; }" ::"r"(uint32_t(wanted)),
                 "r"(address));
}

extern "C" __global__ void every_uniform(word *data, uint32_t trips, uint32_t step)
{
    __shared__ uint64_t barriers[4096];
    word *own = data + blockIdx.x * 8192 + threadIdx.x;
    uint32_t places[UNIFORM_VALUES];
#pragma unroll
    for (int k = 0; k < UNIFORM_VALUES; k++)
        places[k] = __cvta_generic_to_shared(barriers + 64 * k);
#pragma unroll 1
    for (uint32_t trip = 0; trip < trips; trip++) {
        uint32_t sum = 0;
#pragma unroll
        for (int k = 0; k < UNIFORM_VALUES; k++) {
            init_barrier_if(blockIdx.x != k % FLAGS, places[k]);
            places[k] += step << places[(k + 1) % UNIFORM_VALUES] / 8 % 2;
        }
#pragma unroll
        for (int k = 0; k < FLAGS; k++)
            sum = sum * 31 + own[64 * k];
#pragma unroll
        for (int k = 0; k < FLAGS; k++)
            if (threadIdx.x % (k + 2) == 0)
                own[64 * k] = sum + k;
    }
}

int main(int argc, char **argv)
{
    uint32_t *data = zeroed(DATA_WORDS);
    std::vector<uint32_t> numbers(DATA_WORDS);
    for (size_t i = 0; i < numbers.size(); i++)
        numbers[i] = i * 2654435761U;
    CHECK(cudaMemcpy(data, numbers.data(), DATA_WORDS * sizeof *data, cudaMemcpyHostToDevice));
    fprintf(stderr, "data %zu\n", size_t(data));
    std::map<std::string, std::function<void()>> cases = {
        { "every_register", [&] { every_register<<<1, 256>>>(data); } },
        { "full_block", [&] { full_block<<<1, 1024>>>(data); } },
        { "resized", [&] { resized<<<1, 384>>>(data, 20); } },
        { "every_uniform", [&] { every_uniform<<<3, 32>>>(data, 3, 8); } },
    };
    for (int i = 1; i < argc; i++) {
        cases.at(argv[i])();
        printf("%s: ", argv[i]);
        print_checksum(data, DATA_WORDS);
    }
}
