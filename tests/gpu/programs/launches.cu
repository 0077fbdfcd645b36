// Every call that launches a kernel, and launches that depend on each other. Each case's kernels run BREV.
#include <cuda.h>
#include <thread>
#include <unistd.h>

#include "work.cuh"

static uint32_t *out;

template <class T> static T *find(const char *name, unsigned long long flags = cudaEnableLegacyStream)
{
    void *function;
    CHECK(cudaGetDriverEntryPointByVersion(name, &function, 13000, flags));
    return reinterpret_cast<T *>(function);
}
#define DRIVER(name, ...) find<decltype(name)>(#name, ##__VA_ARGS__)

static CUfunction work_function()
{
    cudaFunction_t function;
    CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<void *>(work)));
    return function;
}

static void direct_calls()
{
    CUfunction function = work_function();
    struct {
        uint32_t *out;
        uint32_t trips;
    } block = { out, 0 };
    size_t size = sizeof block.out + sizeof block.trips;
    void *values[] = { &block.out, &block.trips };
    void *extra[] = { CU_LAUNCH_PARAM_BUFFER_POINTER, &block, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END };
    CUlaunchConfig config = { 1, 1, 1, 32, 1, 1 };
    for (auto flags : { cudaEnableLegacyStream, cudaEnablePerThreadDefaultStream }) {
        block.trips++;
        CHECK(DRIVER(cuLaunchKernel, flags)(function, 1, 1, 1, 32, 1, 1, 0, nullptr, values, nullptr));
        block.trips++;
        CHECK(DRIVER(cuLaunchKernel, flags)(function, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, extra));
        block.trips++;
        CHECK(DRIVER(cuLaunchKernelEx, flags)(&config, function, values, nullptr));
        block.trips++;
        CHECK(DRIVER(cuLaunchKernelEx, flags)(&config, function, nullptr, extra));
        block.trips++;
        CHECK(DRIVER(cuLaunchCooperativeKernel, flags)(function, 1, 1, 1, 32, 1, 1, 0, nullptr, values));
    }
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma nv_diag_suppress 1215, 1444
static void legacy_calls()
{
    CUfunction function = work_function();
    CHECK(DRIVER(cuFuncSetBlockShape)(function, 32, 1, 1));
    CHECK(DRIVER(cuParamSetv)(function, 0, &out, sizeof out));
    CHECK(DRIVER(cuParamSeti)(function, sizeof out, 2));
    CHECK(DRIVER(cuParamSetSize)(function, sizeof out + sizeof(uint32_t)));
    CHECK(DRIVER(cuLaunch)(function));
    CHECK(DRIVER(cuLaunchGrid)(function, 2, 1));
    CHECK(DRIVER(cuParamSeti)(function, sizeof out, 3));
    CHECK(DRIVER(cuLaunchGridAsync)(function, 2, 2, nullptr));
}

static void multi_device()
{
    uint32_t trips = 5;
    void *values[] = { &out, &trips };
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    CUDA_LAUNCH_PARAMS launch = { work_function(), 1, 1, 1, 32, 1, 1, 0, stream, values };
    printf("result %d\n", DRIVER(cuLaunchCooperativeKernelMultiDevice)(&launch, 1, 0));
}

extern "C" __global__ void producer(uint32_t *out)
{
    cudaTriggerProgrammaticLaunchCompletion();
    out[threadIdx.x] += reverse_often(threadIdx.x, 50000);
}

extern "C" __global__ void consumer(uint32_t *out)
{
    uint32_t early = reverse_often(threadIdx.x, 7);
    cudaGridDependencySynchronize();
    out[threadIdx.x] = out[threadIdx.x] * 3 + early;
}

static void dependent_launch()
{
    cudaLaunchAttribute attribute = { cudaLaunchAttributeProgrammaticStreamSerialization };
    attribute.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = { 1, 32, 0, cudaStreamPerThread, &attribute, 1 };
    for (int i = 0; i < 2; i++) {
        producer<<<1, 32, 0, cudaStreamPerThread>>>(out);
        CHECK(cudaLaunchKernelEx(&config, consumer, out));
    }
}

// Every thread runs BREV this many times, in a kernel that the driver compiles.
static std::string ptx_with(int reversals)
{
    std::string text = ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry compiled(.param .u64 out) {\n"
                       ".reg .b32 v; .reg .b64 p; ld.param.u64 p, [out]; mov.u32 v, %tid.x;\n";
    for (int i = 0; i < reversals; i++)
        text += "brev.b32 v, v; mad.lo.u32 v, v, v, 77;\n";
    return text + "red.global.add.u32 [p], v; ret; }\n";
}

static void launch_compiled(CUfunction function)
{
    void *values[] = { &out };
    CHECK(DRIVER(cuLaunchKernel)(function, 1, 1, 1, 32, 1, 1, 0, nullptr, values, nullptr));
}

static void ptx()
{
    CUmodule module;
    CUfunction function;
    CHECK(DRIVER(cuModuleLoadData)(&module, ptx_with(3).c_str()));
    CHECK(DRIVER(cuModuleGetFunction)(&function, module, "compiled"));
    launch_compiled(function);
}

// Both libraries enter the context in calls that show no module handle.
static void namesakes()
{
    cudaKernel_t kernels[2];
    for (int i = 0; i < 2; i++) {
        cudaLibrary_t library;
        cudaFuncAttributes attributes;
        CHECK(cudaLibraryLoadData(&library, ptx_with(i + 1).c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
        CHECK(cudaLibraryGetKernel(&kernels[i], library, "compiled"));
        CHECK(cudaFuncGetAttributes(&attributes, kernels[i]));
    }
    for (int i = 0; i < 4; i++)
        launch_compiled(reinterpret_cast<CUfunction>(kernels[i % 2]));
}

static void contexts()
{
    std::vector<std::thread> threads;
    for (int i = 0; i < 3; i++)
        threads.emplace_back([] {
            for (int life = 0; life < 2; life++) {
                CUcontext context;
                CHECK(DRIVER(cuCtxCreate)(&context, nullptr, 0, 0));
                uint32_t *own = zeroed(32);
                for (int k = 0; k < 5; k++)
                    work<<<1, 32>>>(own, 4);
                print_checksum(own, 32);
                CHECK(DRIVER(cuCtxDestroy)(context));
            }
        });
    for (std::thread &thread : threads)
        thread.join();
}

extern "C" __global__ void wait_for_flag(volatile uint32_t *flag)
{
    if (threadIdx.x == 0)
        while (!*flag)
            __nanosleep(100000);
    __syncthreads();
}

extern "C" __global__ void raise_flag(uint32_t *flag)
{
    *flag = 1;
}

static int sm_count()
{
    int count;
    CHECK(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
    return count;
}

// The first kernel spins until the host, or the second kernel, raises the flag. The two fill an SM between them.
static void handshake(bool from_other_thread, bool by_host)
{
    cudaFuncAttributes loaded;
    CHECK(cudaFuncGetAttributes(&loaded, raise_flag));
    CHECK(cudaFuncGetAttributes(&loaded, work));
    uint32_t *flag;
    CHECK(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    cudaStream_t first, second;
    CHECK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    wait_for_flag<<<sm_count(), 1024, 0, first>>>(flag);
    auto release = [&] {
        if (by_host) {
            work<<<1, 1024, 0, second>>>(out, 1);
            CHECK(cudaStreamSynchronize(second));
            *static_cast<volatile uint32_t *>(flag) = 1;
        } else {
            raise_flag<<<1, 1024, 0, second>>>(flag);
        }
    };
    usleep(10000);
    std::thread other([&] { from_other_thread ? release() : void(); });
    if (!from_other_thread)
        release();
    CHECK(cudaStreamSynchronize(first));
    other.join();
}

int main(int argc, char **argv)
{
    out = zeroed(1024);
    run_cases(argc, argv,
              {
                  { "direct_calls", direct_calls },
                  { "legacy_calls", legacy_calls },
                  { "multi_device", multi_device },
                  { "dependent_launch", dependent_launch },
                  { "ptx", ptx },
                  { "namesakes", namesakes },
                  { "contexts", contexts },
                  { "one_thread", [] { handshake(false, false); } },
                  { "two_threads", [] { handshake(true, false); } },
                  { "raise_once", [] { raise_flag<<<1, 1024>>>(out), cudaDeviceSynchronize(); } },
                  { "persistent", [] { handshake(false, true); } },
              });
    print_checksum(out, 32);
}
