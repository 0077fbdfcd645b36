// Allocates, copies and marks ranges in every way. Each allocation and copy has a size of its own.
#include <cuda.h>
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include "check.cuh"

// Their header is not in every toolkit.
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

#define DRIVER(function) driver_function<decltype(function)>(#function)

template <class Function> static Function *driver_function(const char *name)
{
    void *function;
    CHECK(cudaGetDriverEntryPointByVersion(name, &function, CUDA_VERSION, cudaEnableDefault));
    return (Function *)function;
}

__constant__ uint32_t step = 1;

// The constant makes the injector copy on the program's own stream.
__global__ void touch(uint32_t *data)
{
    data[threadIdx.x] = threadIdx.x + step;
}

__global__ void dawdle()
{
    for (int i = 0; i < 100; i++)
        __nanosleep(1000000);
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

// Prints what the test is to find: the allocations in the order of the launches that touch them.
static void use(const char *kind, void *address, size_t size, cudaStream_t stream = 0)
{
    printf("%s %zu %zu\n", kind, size_t(address), size);
    touch<<<1, 32, 0, stream>>>((uint32_t *)address);
    CHECK(cudaGetLastError());
}

static void map_and_unmap()
{
    CUmemAllocationProp properties = { CU_MEM_ALLOCATION_TYPE_PINNED, {}, { CU_MEM_LOCATION_TYPE_DEVICE, 0 } };
    CUmemAccessDesc access = { properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
    size_t size;
    CUdeviceptr address;
    CUmemGenericAllocationHandle handle;
    CHECK(DRIVER(cuMemGetAllocationGranularity)(&size, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    CHECK(DRIVER(cuMemAddressReserve)(&address, size, 0, 0, 0));
    CHECK(DRIVER(cuMemCreate)(&handle, size, &properties, 0));
    CHECK(DRIVER(cuMemMap)(address, size, 0, handle, 0));
    CHECK(DRIVER(cuMemSetAccess)(address, size, &access, 1));
    use("mapped", (void *)address, size);
    CHECK(cudaDeviceSynchronize());
    CHECK(DRIVER(cuMemUnmap)(address, size));
}

__attribute__((noinline)) static void allocations()
{
    alignas(4096) static char own[8192];
    void *device, *pitched, *managed, *pinned;
    size_t pitch;
    CHECK(cudaMalloc(&device, 1001));
    use("device", device, 1001);
    CHECK(cudaMallocPitch(&pitched, &pitch, 100, 3));
    use("pitched", pitched, 3 * pitch);
    CHECK(cudaMallocManaged(&managed, 1003));
    use("managed", managed, 1003);
    CHECK(cudaMallocHost(&pinned, 1004));
    use("pinned", pinned, 1004);
    CHECK(cudaHostRegister(own, sizeof own, cudaHostRegisterDefault));
    use("registered", own, sizeof own);
    map_and_unmap();
    CHECK(cudaFree(device) || cudaFree(pitched) || cudaFree(managed) || cudaFreeHost(pinned) ||
          cudaHostUnregister(own));
}

// The host frees each block, and gets its address again, long before the kernels run.
static void reuse()
{
    cudaStream_t stream = new_stream();
    dawdle<<<1, 1, 0, stream>>>();
    for (size_t size = 2000; size < 2004; size++) {
        void *block;
        CHECK(cudaMallocAsync(&block, size, stream));
        use("stream_ordered", block, size, stream);
        CHECK(cudaFreeAsync(block, stream));
    }
    CHECK(cudaStreamSynchronize(stream));
}

static void reset()
{
    use("device", zeroed<char>(3000), 3000);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaDeviceReset());
}

static void copies()
{
    static char pageable[4096];
    void *device, *other, *pinned;
    CHECK(cudaMalloc(&device, 4096) || cudaMalloc(&other, 4096) || cudaMallocHost(&pinned, 4096));
    cudaStream_t stream = new_stream();
    nvtxRangePushA("upload");
    CHECK(cudaMemcpy(device, pageable, 1001, cudaMemcpyHostToDevice));
    nvtxRangePop();
    touch<<<1, 32, 0, stream>>>((uint32_t *)device);
    CHECK(cudaMemcpyAsync(pinned, device, 1002, cudaMemcpyDefault, stream));
    CHECK(cudaMemcpyAsync(other, device, 1003, cudaMemcpyDeviceToDevice, stream));
    CHECK(cudaMemsetAsync(other, 171, 1004, stream));
    CHECK(cudaMemcpy2DAsync(device, 512, pinned, 512, 201, 5, cudaMemcpyHostToDevice, stream));
    CHECK(cudaDeviceSynchronize());
}

static void graph()
{
    void *pinned, *block;
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    CHECK(cudaMallocHost(&pinned, 4096));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaMallocAsync(&block, 4000, stream));
    use("graph", block, 4000, stream);
    CHECK(cudaMemcpyAsync(pinned, block, 128, cudaMemcpyDeviceToHost, stream));
    CHECK(cudaFreeAsync(block, stream));
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&exec, graph));
    nvtxRangePushA("replays");
    CHECK(cudaGraphLaunch(exec, stream) || cudaGraphLaunch(exec, stream));
    nvtxRangePop();
    CHECK(cudaStreamSynchronize(stream));
}

// The first range opens before CUDA starts.
static void ranges()
{
    nvtxRangePushA("outer");
    uint32_t *data = zeroed(32);
    touch<<<1, 32>>>(data);
    nvtxRangePushA("step");
    touch<<<1, 32>>>(data);
    CHECK(cudaProfilerStart());
    touch<<<1, 32>>>(data);
    nvtxRangePop();
    touch<<<1, 32>>>(data);
    CHECK(cudaProfilerStop());
    nvtxRangePop();
    touch<<<1, 32>>>(data);
    CHECK(cudaDeviceSynchronize());
}

int main(int argc, char **argv)
{
    return run_cases(argc, argv,
                     { { "allocations", allocations },
                       { "reuse", reuse },
                       { "reset", reset },
                       { "copies", copies },
                       { "graph", graph },
                       { "ranges", ranges } });
}
