// A kernel for each family of Hopper's memory instructions. test_hopper.py works out every address for itself.
#include <cuda.h>

#include "check.cuh"

enum {
    DATA_WORDS = 1 << 17,
    RESULTS = 1 << 18, // In bytes from the start of the data, as are all places here.
    TENSOR_BYTES = 1 << 18,
    TILE_BYTES = 8192,
    BARRIER = TILE_BYTES, // In shared memory.
    SHARED_BYTES = BARRIER + 16,
    BOX_BYTES = 32,
    IM2COL_MAP = 5, // The maps before it have one to five dimensions.
    RESULTS_MAP,
    MAP_COUNT,
};

extern __shared__ __align__(1024) uint32_t tile[];

#define DEVICE static __device__ __forceinline__
#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")
#define COMPLETES ".mbarrier::complete_tx::bytes"

DEVICE uint32_t shared(uint32_t offset)
{
    return __cvta_generic_to_shared(tile) + offset;
}

DEVICE uint32_t remote(uint32_t offset, uint32_t rank)
{
    uint32_t address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared(offset)), "r"(rank));
    return address;
}

DEVICE void sync_cluster()
{
    PTX("fence.proxy.async; barrier.cluster.arrive; barrier.cluster.wait;");
}

DEVICE bool is_elected()
{
    uint32_t elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
    return elected;
}

DEVICE void fill_tile()
{
    for (uint32_t i = threadIdx.x; i < TILE_BYTES / 4; i += blockDim.x)
        tile[i] = i * 7 + blockIdx.x;
    __syncthreads();
}

// Folds the tile into the results, so that the checksum depends on all that was copied.
DEVICE void publish_tile(char *data)
{
    __syncthreads();
    uint32_t sum = 0;
    for (uint32_t i = threadIdx.x; i < TILE_BYTES / 4; i += blockDim.x)
        sum = sum * 31 + tile[i];
    uint32_t *own = reinterpret_cast<uint32_t *>(data + RESULTS) + 32768 + blockIdx.x * blockDim.x + threadIdx.x;
    *own = *own * 31 + sum;
}

DEVICE void init_barrier(uint32_t arrivals)
{
    if (threadIdx.x == 0)
        PTX("mbarrier.init.shared.b64 [%0], %1;", "r"(shared(BARRIER)), "r"(arrivals));
}

DEVICE void expect_bytes(uint32_t bytes)
{
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", "r"(shared(BARRIER)), "r"(bytes));
}

// It gives up after two seconds, so that a fault here cannot hold the GPU.
DEVICE void await_barrier()
{
    long long start = clock64();
    for (uint32_t done = 0; !done;) {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%1], 0;"
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(done)
                     : "r"(shared(BARRIER))
                     : "memory");
        if (clock64() - start > 4'000'000'000)
            __trap();
    }
}

extern "C" __global__ void locate(uint32_t *offset)
{
    *offset = shared(0);
}

extern "C" __global__ void atomics(char *data)
{
    uint32_t i = threadIdx.x;
    char *own = data + RESULTS + 64 * i;
    fill_tile();
    PTX("red.global.max.u32 [%0], %1;", "l"(own), "r"(i));
    PTX("red.global.add.f64 [%0+8], %1;", "l"(own), "d"(1.5));
    PTX("red.global.add.v4.f32 [%0+16], {%1, %1, %1, %1};", "l"(own), "f"(2.5F));
    PTX("{ .reg .b64 old; atom.global.cas.b64 old, [%0+32], 0, %1; }", "l"(own), "l"(uint64_t(i)));
    PTX("red.global.add.noftz.f16x2 [%0+40], %1;", "l"(own), "r"(i));
    PTX("{ .reg .b128 v; mov.b128 v, {%1, %1}; atom.global.exch.b128 v, [%0+48], v; }", "l"(own), "l"(uint64_t(i)));
    PTX("red.shared.min.u32 [%0], %1;", "r"(shared(16 * i)), "r"(i));
    PTX("{ .reg .b64 old; atom.shared.exch.b64 old, [%0+8], %1; }", "r"(shared(16 * i)), "l"(uint64_t(i)));
    void *anywhere = i % 2 ? own + 4 : static_cast<void *>(tile + 1024 + i);
    PTX("red.xor.b32 [%0], %1;", "l"(anywhere), "r"(i));
    publish_tile(data);
}

extern "C" __global__ void async_copies(char *data, uint32_t step)
{
    uint32_t i = threadIdx.x, own = shared(80 * i);
    char *from = data + 256 + 32 * i;
    fill_tile();
    init_barrier(blockDim.x);
    __syncthreads();
    PTX("cp.async.ca.shared.global [%0+4], [%1+-8], 4;", "r"(own), "l"(from));
    PTX("cp.async.ca.shared.global [%0+8], [%1+4096], 8, %2;", "r"(own), "l"(from), "r"(i % 9));
    PTX("cp.async.cg.shared.global [%0+16], [%1], 16, %2;", "r"(own), "l"(from), "r"(i % 17));
    PTX("cp.async.cg.shared.global [%0+32], [%1+16], 16, 5;", "r"(own), "l"(from));
    PTX("{ .reg .pred p; setp.eq.u32 p, %2, 0; cp.async.cg.shared.global [%0+48], [%1], 16, p; }", "r"(own), "l"(from),
        "r"(i % 3));
    PTX("{ .reg .pred p; setp.eq.u32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16; }", "r"(own + step),
        "l"(from + step), "r"(i % 4));
    PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];", "r"(shared(BARRIER)));
    await_barrier();
    publish_tile(data);
}

extern "C" __global__ void matrices(char *data)
{
    uint32_t row = shared(threadIdx.x * 5 % 64 * 16), a, b, c, d, e, f, g;
    fill_tile();
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(a) : "r"(row) : "memory");
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2+1024];"
                 : "=r"(b), "=r"(c)
                 : "r"(row)
                 : "memory");
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4+2048];"
                 : "=r"(d), "=r"(e), "=r"(f), "=r"(g)
                 : "r"(row)
                 : "memory");
    PTX("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0+3072], {%1};", "r"(row), "r"(g));
    PTX("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0+4096], {%1, %2};", "r"(row), "r"(e), "r"(f));
    PTX("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0+5120], {%1, %2, %3, %4};", "r"(row), "r"(a), "r"(b), "r"(c),
        "r"(d));
    publish_tile(data);
}

// Each block is reached by one thread of each index, from one block of its cluster or another.
extern "C" __global__ void __cluster_dims__(4, 1, 1) neighbours(char *data)
{
    uint32_t i = threadIdx.x, rank = (blockIdx.x + i) % 4, there = remote(64 * i, rank), value;
    uint32_t barrier = remote(BARRIER, rank);
    fill_tile();
    init_barrier(blockDim.x + 1);
    sync_cluster();
    if (i == 0)
        expect_bytes(blockDim.x * (4 + 16 + 8));
    asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(value) : "r"(there) : "memory");
    PTX("st.shared::cluster.u32 [%0+4], %1;", "r"(there), "r"(value));
    PTX("red.shared::cluster.add.u32 [%0+8], %1;", "r"(there), "r"(value));
    *static_cast<volatile uint32_t *>(__cluster_map_shared_rank(tile + 16 * i + 3, rank)) = value;
    PTX("st.async.weak.shared::cluster" COMPLETES ".u32 [%0+16], %1, [%2];", "r"(there), "r"(value), "r"(barrier));
    PTX("st.async.weak.shared::cluster" COMPLETES ".v4.u32 [%0+32], {%1, %1, %1, %1}, [%2];", "r"(there), "r"(value),
        "r"(barrier));
    PTX("red.async.relaxed.cluster.shared::cluster" COMPLETES ".add.u64 [%0+48], %1, [%2];", "r"(there),
        "l"(uint64_t(value)), "r"(barrier));
    PTX("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];", "r"(barrier));
    await_barrier();
    sync_cluster();
    publish_tile(data);
}

extern "C" __global__ void __cluster_dims__(2, 1, 1) bulk_copies(char *data, uint32_t bytes)
{
    uint32_t block = blockIdx.x, other = 1 - block % 2, barrier = shared(BARRIER);
    fill_tile();
    init_barrier(1);
    sync_cluster();
    if (threadIdx.x == 35) {
        expect_bytes(bytes + 16 * block + 64 + 48 + 32);
        PTX("cp.async.bulk.shared::cluster.global" COMPLETES " [%0], [%1], %2, [%3];", "r"(shared(0)),
            "l"(data + 4096 * block), "r"(bytes + 16 * block), "r"(barrier));
        if (other)
            PTX("cp.async.bulk.shared::cluster.global" COMPLETES ".multicast::cluster [%0], [%1], 64, [%2], %3;",
                "r"(shared(2048)), "l"(data + 512), "r"(barrier), "h"(uint16_t(3)));
        PTX("cp.async.bulk.shared::cluster.shared::cta" COMPLETES " [%0], [%1], 48, [%2];", "r"(remote(3072, other)),
            "r"(shared(4096)), "r"(remote(BARRIER, other)));
        PTX("cp.reduce.async.bulk.shared::cluster.shared::cta" COMPLETES ".add.u32 [%0], [%1], 32, [%2];",
            "r"(remote(3584, other)), "r"(shared(4096)), "r"(remote(BARRIER, other)));
        PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 96;", "l"(data + RESULTS + 8192 + 128 * block),
            "r"(shared(5120)));
        PTX("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%0], [%1], 80;", "l"(data + RESULTS + 12288),
            "r"(shared(6144)));
        PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
    }
    await_barrier();
    sync_cluster();
    publish_tile(data);
}

#define LOAD_TENSOR(form, coordinates, more, ...)                                                  \
    PTX("cp.async.bulk.tensor." form " [%0], [%1, {" coordinates "}], [%2]" more ";", __VA_ARGS__, \
        "r"(shared(BARRIER)), "r"(x), "r"(y))
#define TO_SHARED ".shared::cluster.global"

DEVICE void load_tensors(const CUtensorMap *maps, int x, int y)
{
    LOAD_TENSOR("1d" TO_SHARED COMPLETES, "%3", "", "r"(shared(0)), "l"(maps));
    LOAD_TENSOR("2d" TO_SHARED COMPLETES, "%3, -1", "", "r"(shared(128)), "l"(maps + 1));
    LOAD_TENSOR("3d" TO_SHARED COMPLETES, "%3, %4, 2", "", "r"(shared(256)), "l"(maps + 2));
    LOAD_TENSOR("5d" TO_SHARED COMPLETES, "%3, 1, 2, %4, 7", "", "r"(shared(384)), "l"(maps + 4));
    LOAD_TENSOR("4d" TO_SHARED ".im2col" COMPLETES, "%3, 0, 1, %4", ", {1, 2}", "r"(shared(512)),
                "l"(maps + IM2COL_MAP));
    if (blockIdx.x % 2)
        LOAD_TENSOR("4d" TO_SHARED COMPLETES ".multicast::cluster", "%3, 3, %4, 9", ", 3", "r"(shared(640)),
                    "l"(maps + 3));
}

// After an election, the compiler guards a copy with a uniform predicate.
extern "C" __global__ void __cluster_dims__(2, 1, 1) tensor_copies(char *data, const CUtensorMap *maps)
{
    int x = 4 * blockIdx.x, y = blockIdx.x;
    fill_tile();
    init_barrier(1);
    sync_cluster();
    if (is_elected()) {
        expect_bytes(6 * BOX_BYTES);
        load_tensors(maps, x, y);
    }
    await_barrier();
    if (is_elected())
        PTX("{ .reg .pred p; setp.ne.u32 p, %3, 1;"
            "@p cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%2, %3}], [%1]; }",
            "l"(maps + RESULTS_MAP), "r"(shared(1024)), "r"(x), "r"(y));
    if (is_elected())
        PTX("cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%0, {%2, 40}], [%1];",
            "l"(maps + RESULTS_MAP), "r"(shared(1152)), "r"(x));
    PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
    sync_cluster();
    publish_tile(data);
}

// The probe cannot tell where a texture's elements lie.
extern "C" __global__ void textures(char *data, cudaTextureObject_t texture)
{
    reinterpret_cast<uint32_t *>(data + RESULTS + 65536)[threadIdx.x] = tex1Dfetch<uint32_t>(texture, threadIdx.x);
}

#define DRIVER(name) reinterpret_cast<decltype(&name)>(driver_function(#name))

static void *driver_function(const char *name)
{
    void *function;
    CHECK(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault));
    return function;
}

// A row has 32 words, every other dimension but the last has 4 entries, and a box is 8 words of one row.
static CUtensorMap describe_tensor(char *start, uint32_t rank, size_t bytes, bool im2col = false)
{
    cuuint64_t sizes[] = { 32, 4, 4, 4, 4 }, strides[] = { 4, 128, 512, 2048, 8192 };
    cuuint32_t box[] = { BOX_BYTES / 4, 1, 1, 1, 1 }, steps[] = { 1, 1, 1, 1, 1 };
    int lower[] = { 0, 0 }, upper[] = { -2, -2 };
    sizes[rank - 1] = bytes / strides[rank - 1];
    CUtensorMap map;
    if (im2col)
        CHECK(DRIVER(cuTensorMapEncodeIm2col)(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, rank, start, sizes, strides + 1,
                                              lower, upper, box[0], 1, steps, {}, {}, {}, {}));
    else
        CHECK(DRIVER(cuTensorMapEncodeTiled)(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, rank, start, sizes, strides + 1, box,
                                             steps, {}, {}, {}, {}));
    return map;
}

static void launch_tensor_copies(char *data, CUtensorMap *device_maps)
{
    CUtensorMap maps[MAP_COUNT];
    for (uint32_t rank = 1; rank <= 5; rank++)
        maps[rank - 1] = describe_tensor(data, rank, TENSOR_BYTES);
    maps[IM2COL_MAP] = describe_tensor(data, 4, TENSOR_BYTES, true);
    maps[RESULTS_MAP] = describe_tensor(data + RESULTS + 16384, 2, TENSOR_BYTES / 2);
    CHECK(cudaMemcpy(device_maps, maps, sizeof maps, cudaMemcpyHostToDevice));
    tensor_copies<<<4, 32, SHARED_BYTES>>>(data, device_maps);
}

static void launch_textures(char *data)
{
    cudaResourceDesc resource = { cudaResourceTypeLinear };
    resource.res.linear = { data, cudaCreateChannelDesc<uint32_t>(), 4096 };
    cudaTextureDesc sampling = {};
    cudaTextureObject_t texture;
    CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    textures<<<1, 96>>>(data, texture);
}

static char *numbered_data()
{
    uint32_t *data = zeroed(DATA_WORDS);
    std::vector<uint32_t> numbers(RESULTS / 4);
    for (size_t i = 0; i < numbers.size(); i++)
        numbers[i] = i * 2654435761U;
    CHECK(cudaMemcpy(data, numbers.data(), RESULTS, cudaMemcpyHostToDevice));
    return reinterpret_cast<char *>(data);
}

// Addresses differ from run to run, so they stay out of the output that is compared.
static void print_places(const char *data, const CUtensorMap *maps)
{
    uint32_t *device = zeroed(1), offset;
    locate<<<1, 1, SHARED_BYTES>>>(device);
    CHECK(cudaMemcpy(&offset, device, sizeof offset, cudaMemcpyDeviceToHost));
    fprintf(stderr, "places %zu %u %zu\n", size_t(data), offset, size_t(maps));
}

int main(int argc, char **argv)
{
    char *data = numbered_data();
    CUtensorMap *maps = zeroed<CUtensorMap>(MAP_COUNT);
    print_places(data, maps);
    std::map<std::string, std::function<void()>> cases = {
        { "atomics", [&] { atomics<<<1, 40, SHARED_BYTES>>>(data); } },
        { "async_copies", [&] { async_copies<<<2, 50, SHARED_BYTES>>>(data, 64); } },
        { "matrices", [&] { matrices<<<2, 64, SHARED_BYTES>>>(data); } },
        { "neighbours", [&] { neighbours<<<8, 40, SHARED_BYTES>>>(data); } },
        { "bulk_copies", [&] { bulk_copies<<<4, 64, SHARED_BYTES>>>(data, 1024); } },
        { "tensor_copies", [&] { launch_tensor_copies(data, maps); } },
        { "textures", [&] { launch_textures(data); } },
    };
    for (int i = 1; i < argc; i++) {
        cases.at(argv[i])();
        printf("%s: ", argv[i]);
        print_checksum(reinterpret_cast<uint32_t *>(data), DATA_WORDS);
    }
}
