// Kernels whose every access test_accesses.py works out for itself. Volatile keeps them as they are written.
#include <csignal>
#include <sys/wait.h>
#include <unistd.h>

#include "check.cuh"

typedef volatile uint32_t word;

static __device__ __forceinline__ uint32_t mix(uint32_t x)
{
    x = (x ^ (x >> 16)) * 0x7feb352dU;
    return x ^ (x >> 15);
}

static __device__ __forceinline__ uint32_t thread_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

extern "C" __global__ void guarded(word *data)
{
    uint32_t i = thread_index();
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p st.volatile.global.u32 [%0], %1; }" ::"l"(data + i),
                 "r"(i % 3));
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %1, 77; @p st.volatile.global.u32 [%0+4096], %1; }" ::"l"(data + i),
                 "r"(i));
}

extern "C" __global__ void backwards(word *data)
{
    word *at = data + 5000 - 3 * int(thread_index());
    at[-1] = *at + 1;
}

extern "C" __global__ void tiles(word *data)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    data[20000 + blockIdx.z * 20000 + x * 100 - y] = data[y * 100 + x];
}

extern "C" __global__ void scattered(word *data)
{
    uint32_t i = thread_index();
    if (i % 5)
        atomicAdd(const_cast<uint32_t *>(data) + mix(i) % 30000, data[30000 + mix(i + 1) % 30000] + i);
}

extern "C" __global__ void widths(word *data)
{
    uint32_t i = thread_index();
    reinterpret_cast<volatile uint8_t *>(data)[i] = i;
    reinterpret_cast<volatile uint16_t *>(data)[1000 + i] = i;
    reinterpret_cast<volatile uint64_t *>(data)[1000 + i] = i;
    asm volatile("st.volatile.global.v4.u32 [%0], {%1, %1, %1, %1};" ::"l"(data + 4 * (1000 + i)), "r"(i));
}

extern "C" __global__ void spaces(word *data)
{
    __shared__ uint32_t tile[64];
    uint32_t own[8], i = threadIdx.x;
    asm volatile("st.volatile.shared.u32 [%0], %1;" ::"r"(uint32_t(__cvta_generic_to_shared(tile + i))), "r"(i));
    asm volatile("st.local.u32 [%0], %1;" ::"l"(__cvta_generic_to_local(own + i % 8)), "r"(i) : "memory");
    word *anywhere = i % 3 == 0 ? data + i : i % 3 == 1 ? tile + i : own + (i + data[1000]) % 8;
    data[100 + i] = *anywhere;
}

// It holds more values at once than a thread has registers for.
extern "C" __global__ void __launch_bounds__(1024) crowded(word *data)
{
    uint32_t values[56], i = threadIdx.x, sum = 0;
#pragma unroll
    for (int k = 0; k < 56; k++)
        values[k] = data[k * 1024 + i] + k;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 56; k++)
        data[k * 1024 + i] = sum = sum * 31 + values[55 - k];
}

extern "C" __global__ void diverged(word *data, uint32_t trips)
{
    uint32_t i = thread_index();
#pragma unroll 1
    for (uint32_t trip = 0; trip < trips + i % 7; trip++) {
        if (mix(i + trip) & 1) {
#pragma unroll 1
            for (uint32_t k = 0; k <= i % 2; k++)
                data[mix(i * trip + k) % 30000] = 1;
        } else {
            data[30000 + i] = data[40000 + i + trip];
        }
    }
}

// The lanes of a warp take turns. Each notes how many attempts that cost it.
extern "C" __global__ void locked(word *data, uint32_t turns)
{
    uint32_t *lock = const_cast<uint32_t *>(data), attempts = 0;
#pragma unroll 1
    for (uint32_t turn = 0; turn < turns; turn++) {
        do
            attempts++;
        while (atomicCAS(lock, 0, 1));
        __threadfence();
        data[1] = data[1] + 1;
        __threadfence();
        atomicExch(lock, 0);
    }
    data[2 + thread_index()] = attempts;
}

static void launch_locked(uint32_t *data)
{
    uint32_t host[66];
    locked<<<1, 64>>>(data, 400);
    CHECK(cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost));
    printf("total %u\nattempts", host[1]);
    for (int i = 2; i < 66; i++)
        printf(" %u", host[i]);
    puts("");
    CHECK(cudaMemset(data, 0, sizeof host));
}

// Stops the whole process, and so the rings' reader, while a kernel is writing to them.
static void launch_while_stopped(uint32_t *data)
{
    diverged<<<8, 128>>>(data, 8000);
    if (!fork()) {
        kill(getppid(), SIGSTOP);
        sleep(3);
        kill(0, SIGCONT);
        _exit(0);
    }
    wait(nullptr);
    CHECK(cudaDeviceSynchronize());
    diverged<<<8, 128>>>(data, 8000);
}

int main(int argc, char **argv)
{
    const size_t words = 60000;
    uint32_t *data = zeroed(words);
    printf("data %llu\n", (unsigned long long)data);
    run_cases(argc, argv,
              {
                  { "guarded", [&] { guarded<<<3, 50>>>(data); } },
                  { "backwards", [&] { backwards<<<3, 50>>>(data); } },
                  { "tiles", [&] { tiles<<<dim3(2, 3, 2), dim3(8, 10)>>>(data); } },
                  { "scattered", [&] { scattered<<<5, 70>>>(data); } },
                  { "widths", [&] { widths<<<2, 40>>>(data); } },
                  { "spaces", [&] { spaces<<<1, 64>>>(data); } },
                  { "crowded", [&] { crowded<<<1, 1024>>>(data); } },
                  { "diverged", [&] { diverged<<<8, 128>>>(data, 400); } },
                  { "stopped", [&] { launch_while_stopped(data); } },
                  { "locked", [&] { launch_locked(data); } },
              });
    print_checksum(data, words);
}
