// Kernels whose records test_records.py can work out for itself. Each case prints a checksum.
#include <unistd.h>

#include <thread>

#include "check.cuh"

typedef volatile uint32_t word;

enum {
    DATA_WORDS = 1 << 16,
    RESULTS = 1024, // Where in the data they start.
    HEAVY_THREAD = 37,
    HEAVY_TRIPS = 500,
    NAP_NS = 2000000,
};

static __device__ __forceinline__ uint32_t reversed(uint32_t x)
{
    asm volatile("brev.b32 %0, %0;" : "+r"(x));
    return x;
}

// Few kinds of instruction, so that sass_model.py can run it: a uniform loop, a guarded store, and lanes that part.
extern "C" __global__ void arithmetic(word *data, uint32_t threads, uint32_t rounds)
{
    uint32_t i = blockIdx.x * 48 + threadIdx.x;
    if (i >= threads)
        return;
    uint32_t x = data[i];
#pragma unroll 1
    for (uint32_t round = 0, salt = rounds; round < rounds; round++, salt = salt * 5 + (salt > 9 ? 1 : rounds))
        x = (x ^ salt) * 3 + (x >> 7);
    if (x & 4)
        data[RESULTS + 128 + i] = i;
#pragma unroll 1
    for (uint32_t trip = 0; trip < (i & 3); trip++)
        x += data[x & 255];
    data[RESULTS + i] = x;
}

// One thread has far more to do than the rest, which leave before it.
extern "C" __global__ void uneven(word *data)
{
    uint32_t x = threadIdx.x, trips = threadIdx.x == HEAVY_THREAD ? HEAVY_TRIPS : 1;
#pragma unroll 1
    for (uint32_t trip = 0; trip < trips; trip++)
        x = reversed(x) + trip;
    data[RESULTS + blockIdx.x * 128 + threadIdx.x] = x;
}

static __device__ __forceinline__ void nap(uint64_t duration_ns)
{
    uint64_t start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < duration_ns && (__nanosleep(50000), true));
}

// Warp w lasts for w naps, though half its lanes leave at once. Each block notes its SM.
extern "C" __global__ void staggered(word *sms)
{
    if (threadIdx.x & 1)
        return;
    uint32_t sm;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
    sms[blockIdx.x] = sm;
    nap(threadIdx.x / 32 * NAP_NS);
}

// Warp 1 stores late, and warp 0 loads that after a barrier.
extern "C" __global__ void handover(word *data)
{
    __shared__ word passed[32];
    if (threadIdx.x >= 32) {
        nap(NAP_NS);
        passed[threadIdx.x - 32] = data[threadIdx.x];
    }
    __syncthreads();
    if (threadIdx.x < 32)
        data[RESULTS + threadIdx.x] = passed[threadIdx.x];
}

// Warp 0 leaves, warp 1 waits for the host, and warp 2 waits for warp 1.
extern "C" __global__ void stuck(word *flag, word *data)
{
    if (threadIdx.x < 32)
        return;
    if (threadIdx.x < 64)
        while (!*flag)
            __nanosleep(1000000);
    asm volatile("bar.sync 1, 64;");
    data[RESULTS + threadIdx.x] = threadIdx.x;
}

// Its addresses do not compress, and it touches global and shared memory.
extern "C" __global__ void scatter(word *data, uint32_t trips)
{
    __shared__ word sums[64];
    uint32_t x = blockIdx.x * 64 + threadIdx.x;
    sums[threadIdx.x] = 0;
#pragma unroll 1
    for (uint32_t trip = 0; trip < trips; trip++) {
        x = reversed(x) * 2654435761U + trip;
        sums[threadIdx.x] += data[DATA_WORDS / 2 + x % (DATA_WORDS / 2)];
    }
    data[RESULTS + blockIdx.x * 64 + threadIdx.x] = sums[threadIdx.x];
}

static void run_staggered()
{
    uint32_t *sms = zeroed(4), host[4];
    staggered<<<4, 96>>>(sms);
    CHECK(cudaMemcpy(host, sms, sizeof host, cudaMemcpyDeviceToHost));
    fprintf(stderr, "sms %u %u %u %u\n", host[0], host[1], host[2], host[3]);
}

// The kernel ends when standard input does.
static void run_stuck(uint32_t *data, const std::function<cudaError_t()> &wait)
{
    uint32_t *flag;
    CHECK(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    stuck<<<2, 96>>>(flag, data);
    CHECK(cudaGetLastError());
    std::thread releaser([&] {
        getchar();
        *(word *)flag = 1;
    });
    CHECK(wait());
    releaser.join();
}

// It pauses so that each launch finds the session as the last one left it.
static void run_flood(uint32_t *data)
{
    for (int launch = 0; launch < 4; launch++) {
        scatter<<<64, 64>>>(data, 200);
        CHECK(cudaDeviceSynchronize());
        usleep(100000);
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
        { "arithmetic", [&] { arithmetic<<<2, 48>>>(data, 90, 3); } },
        { "uneven", [&] { uneven<<<3, 70>>>(data); } },
        { "staggered", run_staggered },
        { "handover", [&] { handover<<<1, 64>>>(data); } },
        { "stuck_in_sync", [&] { run_stuck(data, cudaDeviceSynchronize); } },
        { "stuck_in_copy",
          [&] { run_stuck(data, [&] { return cudaMemcpy(numbers.data(), data, 4, cudaMemcpyDefault); }); } },
        { "stuck_in_free", [&] { run_stuck(data, [spare = zeroed(1)] { return cudaFree(spare); }); } },
        { "scatter", [&] { scatter<<<4, 64>>>(data, 5); } },
        { "dense", [&] { scatter<<<16, 64>>>(data, 50); } },
        { "flood", [&] { run_flood(data); } },
    };
    for (int i = 1; i < argc; i++) {
        cases.at(argv[i])();
        printf("%s: ", argv[i]);
        print_checksum(data, DATA_WORDS);
    }
}
