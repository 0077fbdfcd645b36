// Things that programs do, which a tracer could change or hang.
#include <cooperative_groups.h>
#include <cub/device/device_radix_sort.cuh>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#include "check.cuh"

__device__ uint32_t counter = 5;
static __device__ uint32_t history[8];
__managed__ uint32_t managed = 7;
__constant__ uint32_t factors[4] = { 1, 2, 3, 4 };

extern "C" __global__ void add_one(uint32_t *out)
{
    atomicAdd(out + threadIdx.x, 1);
}

extern "C" __global__ void use_variables(uint32_t *out)
{
    history[counter % 8] += counter;
    counter += factors[counter % 4];
    managed += history[5];
    *out = *out * 31 + counter + managed;
}

static void variables(uint32_t *out)
{
    for (uint32_t i = 0; i < 4; i++) {
        use_variables<<<1, 1>>>(out);
        uint32_t next[4] = { i + 9, i, 2 * i, 5 }, seen;
        CHECK(cudaMemcpyToSymbol(factors, next, sizeof next));
        CHECK(cudaMemcpyFromSymbol(&seen, counter, sizeof seen));
        printf("counter %u managed %u\n", seen, managed++);
    }
}

static __device__ __noinline__ uint32_t fibonacci(uint32_t n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static __device__ __noinline__ uint32_t square(uint32_t n)
{
    return n * n;
}

__device__ uint32_t (*operations[2])(uint32_t) = { fibonacci, square };

extern "C" __global__ void call_functions(uint32_t *out)
{
    out[threadIdx.x] = operations[threadIdx.x % 2](threadIdx.x % 11) + fibonacci(threadIdx.x % 7);
    if (threadIdx.x == 9)
        printf("thread %u has %u\n", threadIdx.x, out[threadIdx.x]);
}

extern "C" __global__ void sync_grid(uint32_t *out)
{
    atomicAdd(out, 1);
    cooperative_groups::this_grid().sync();
    atomicMax(out + 1, *out);
}

static void cooperative(uint32_t *out)
{
    int per_sm, sms;
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, sync_grid, 256, 0));
    CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    void *parameters[] = { &out };
    CHECK(cudaLaunchCooperativeKernel(sync_grid, per_sm * sms, 256, parameters));
}

extern "C" __global__ void __cluster_dims__(2, 1, 1) swap_in_cluster(uint32_t *out)
{
    extern __shared__ uint32_t tile[];
    auto cluster = cooperative_groups::this_cluster();
    tile[threadIdx.x] = blockIdx.x * 1000 + threadIdx.x;
    cluster.sync();
    out[blockIdx.x * 32 + threadIdx.x] += cluster.map_shared_rank(tile, cluster.block_rank() ^ 1)[threadIdx.x];
    cluster.sync();
}

static void attributes(uint32_t *out)
{
    swap_in_cluster<<<4, 32, 128>>>(out);
    swap_in_cluster<<<4, 32, 100000>>>(out);
    printf("too much shared memory: %s\n", cudaGetErrorName(cudaGetLastError()));
    CHECK(cudaFuncSetAttribute(swap_in_cluster, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
    swap_in_cluster<<<4, 32, 100000>>>(out);
}

static void graph(uint32_t *out)
{
    cudaStream_t captured, other;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    CHECK(cudaStreamCreateWithFlags(&captured, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    add_one<<<1, 32, 0, other>>>(out);
    CHECK(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
    add_one<<<1, 32, 0, captured>>>(out);
    add_one<<<1, 32, 0, other>>>(out);
    use_variables<<<1, 1, 0, other>>>(out + 100);
    usleep(400000);
    CHECK(cudaStreamEndCapture(captured, &graph));
    CHECK(cudaGraphInstantiate(&exec, graph));
    CHECK(cudaGraphLaunch(exec, captured));
    CHECK(cudaGraphLaunch(exec, captured));
    use_variables<<<1, 1, 0, other>>>(out + 100);
}

static void threads(uint32_t *out)
{
    std::vector<std::thread> launchers;
    for (int i = 0; i < 8; i++)
        launchers.emplace_back([out, i] {
            for (int k = 0; k < 2000; k++)
                add_one<<<i + 1, 32, 0, cudaStreamPerThread>>>(out);
            CHECK(cudaStreamSynchronize(cudaStreamPerThread));
        });
    for (std::thread &launcher : launchers)
        launcher.join();
}

extern "C" __global__ void scramble(uint32_t *keys)
{
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    keys[i] = (i ^ i >> 7) * 0x7feb352dU;
}

static void sort(uint32_t *)
{
    const int count = 1 << 20;
    uint32_t *keys = zeroed(count), *sorted = zeroed(count);
    scramble<<<count / 256, 256>>>(keys);
    size_t bytes = 0;
    CHECK(cub::DeviceRadixSort::SortKeys(nullptr, bytes, keys, sorted, count));
    CHECK(cub::DeviceRadixSort::SortKeys(zeroed<char>(bytes), bytes, keys, sorted, count));
    print_checksum(sorted, count);
}

static void reset(uint32_t *&out)
{
    for (int i = 0; i < 2; i++) {
        add_one<<<1, 32>>>(out);
        CHECK(cudaDeviceReset());
        out = zeroed(1024);
    }
    add_one<<<1, 32>>>(out);
}

static void fork_child(uint32_t *out)
{
    add_one<<<1, 32>>>(out);
    pid_t child = fork();
    if (!child)
        exit(0);
    waitpid(child, nullptr, 0);
    add_one<<<1, 32>>>(out);
}

int main(int argc, char **argv)
{
    uint32_t *out = zeroed(1024);
    run_cases(argc, argv,
              {
                  { "variables", [&] { variables(out); } },
                  { "calls", [&] { call_functions<<<1, 64>>>(out), print_checksum(out, 64); } },
                  { "cooperative", [&] { cooperative(out); } },
                  { "attributes", [&] { attributes(out); } },
                  { "graph", [&] { graph(out); } },
                  { "threads", [&] { threads(out); } },
                  { "sort", [&] { sort(out); } },
                  { "reset", [&] { reset(out); } },
                  { "fork", [&] { fork_child(out); } },
                  { "no_wait", [&] { add_one<<<1, 32>>>(out), exit(0); } },
              });
    print_checksum(out, 1024);
}
