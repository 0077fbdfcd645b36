/* Runs the cases that its arguments name. NVTX is the toolkit's own. */
#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/macros.h"
#include "tests/timeline/rig.h"

#define CALL_WITH(result, function, ...) \
    rig_call(CUPTI_DRIVER_TRACE_CBID_##function, &(function##_params){ __VA_ARGS__ }, result)
#define CALL(function, ...) \
    rig_call(CUPTI_DRIVER_TRACE_CBID_##function, &(function##_params){ __VA_ARGS__ }, CUDA_SUCCESS)
#define RETURNS(address) (&(CUdeviceptr){ address })
#define MESSAGE(type, member, value)                                    \
    (&(nvtxEventAttributes_t){ .version = NVTX_VERSION,                 \
                               .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,   \
                               .messageType = NVTX_MESSAGE_TYPE_##type, \
                               .message.member = (value) })

/* The number after the case's name. */
static long count;

static void on_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, argument);
    pthread_join(thread, NULL);
}

static void *launch_and_end(void *id)
{
    rig_launch();
    if (id)
        nvtxRangeEnd(*(nvtxRangeId_t *)id);
    return NULL;
}

static void spellings(void)
{
    char changing[] = "bytes", long_name[3000] = "";
    nvtxRangePushA(changing);
    changing[0] = 'X';
    nvtxRangePushW(L"wide \u00e9\u20ac\U0001F600");
    nvtxRangePushEx(MESSAGE(ASCII, ascii, "attributes"));
    nvtxRangePushEx(MESSAGE(UNICODE, unicode, L"wide attributes"));
    nvtxRangePushEx(MESSAGE(REGISTERED, registered, nvtxDomainRegisterStringA(NULL, "registered")));
    nvtxRangePushEx(MESSAGE(REGISTERED, registered, nvtxDomainRegisterStringW(NULL, L"wide registered")));
    nvtxRangePushA(NULL);
    nvtxRangePushEx(NULL);
    nvtxRangePushA(memset(long_name, 'a', sizeof long_name - 1));
    nvtxRangePushW(wmemset((wchar_t[1000]){ 0 }, L'\u20ac', 999));
    for (int i = 0; i < 12; i++)
        nvtxRangePop();
    nvtxRangeEnd(nvtxRangeStartA("started"));
    nvtxRangeEnd(nvtxRangeStartW(L"wide started"));
    nvtxRangeEnd(nvtxRangeStartEx(MESSAGE(ASCII, ascii, "started attributes")));
    nvtxRangeEnd(12345);
    nvtxMarkA("mark");
}

static void nesting(void)
{
    nvtxDomainHandle_t io = nvtxDomainCreateA("io");
    rig_launch();
    nvtxRangePushA("outer");
    nvtxDomainRangePushEx(io, MESSAGE(ASCII, ascii, "read"));
    nvtxRangePushA("inner");
    rig_launch();
    on_thread(launch_and_end, NULL);
    nvtxDomainRangePop(nvtxDomainCreateW(L"io"));
    rig_launch();
    nvtxRangePop();
    rig_launch();
    nvtxRangePop();
    nvtxRangeId_t epoch = nvtxRangeStartA("epoch");
    nvtxRangeId_t read = nvtxDomainRangeStartEx(NULL, MESSAGE(ASCII, ascii, "read"));
    rig_launch();
    nvtxDomainRangeEnd(NULL, read);
    on_thread(launch_and_end, &epoch);
    rig_launch();
}

static void results(void)
{
    nvtxInitialize(NULL);
    errno = EDOM;
    int pushed = nvtxRangePushA("a"), popped = nvtxRangePop(), popped_again = nvtxRangePop();
    printf("%d %d %d %d\n", pushed, popped, popped_again, errno);
}

static void print_handle(void)
{
    puts(nvtxDomainCreateA("domain") ? "taken" : "ignored");
}

static void push(void)
{
    for (long i = 0; i < MAX(count, 1); i++)
        nvtxRangePushA("pushed");
}

static void pop(void)
{
    for (long i = 0; i < MAX(count, 1); i++)
        nvtxRangePop();
}

static void flood(void)
{
    for (long i = 0; i < count; i++) {
        nvtxRangePushA("brief");
        nvtxRangePop();
    }
}

static void *flood_on_thread(void *unused)
{
    flood();
    nvtxRangePushA("left open");
    return unused;
}

static void threads(void)
{
    pthread_t all[4];
    for (size_t i = 0; i < LENGTH_OF(all); i++)
        pthread_create(&all[i], NULL, flood_on_thread, NULL);
    for (size_t i = 0; i < LENGTH_OF(all); i++)
        pthread_join(all[i], NULL);
}

static void register_names(void)
{
    char name[1001];
    nvtxStringHandle_t handle = NULL;
    for (long i = 0; i < count; i++) {
        snprintf(name, sizeof name, "%01000ld", i);
        handle = nvtxDomainRegisterStringA(NULL, name);
    }
    nvtxRangePushEx(MESSAGE(REGISTERED, registered, handle));
    nvtxRangePop();
}

/* The child runs the remaining cases first. */
static void fork_child(void)
{
    int status = 0;
    if (fork() && (wait(&status) < 0 || status))
        abort();
}

static void *start_rig(void *unused)
{
    rig_start();
    return unused;
}

static void init_on_thread(void)
{
    on_thread(start_rig, NULL);
}

static void profiler(void)
{
    rig_launch();
    rig_call(CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, NULL, CUDA_SUCCESS);
    on_thread(launch_and_end, NULL);
    nvtxRangePushA("outer");
    rig_launch();
    rig_call(CUPTI_DRIVER_TRACE_CBID_cuProfilerStop, NULL, CUDA_SUCCESS);
    rig_call(CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, NULL, CUDA_ERROR_INVALID_CONTEXT);
    rig_launch();
    nvtxRangePop();
}

/* The one at 0xN000 has N bytes. */
static void allocate(void)
{
    CALL(cuMemAlloc_v2, RETURNS(0x1000), 1); /* The test looks for this line. */
    CALL(cuMemAllocManaged, RETURNS(0x2000), 2, CU_MEM_ATTACH_GLOBAL);
    CALL(cuMemAllocHost_v2, &(void *){ (void *)0x3000 }, 3);
    CALL(cuMemAllocPitch_v2, RETURNS(0x4000), &(size_t){ 2 }, 1, 2, 4);
    CALL(cuMemHostAlloc, &(void *){ (void *)0x5000 }, 5, 0);
    CALL(cuMemHostRegister_v2, (void *)0x6000, 6, 0);
    CALL(cuMemAllocAsync_ptsz, RETURNS(0x7000), 7, NULL);
    CALL(cuMemAllocFromPoolAsync, RETURNS(0x8000), 8, NULL, NULL);
    CALL(cuMemMap, 0x9000, 9, 0, 0, 0);
    CALL(cuMemMap, 0xa000, 10, 0, 0, 0);
    CALL(cuMemAllocAsync, RETURNS(0xb000), 11, RIG_CAPTURING_STREAM);
    CALL(cuGraphAddMemAllocNode, .nodeParams = &(CUDA_MEM_ALLOC_NODE_PARAMS){ .dptr = 0xc000, .bytesize = 12 });
    CUgraphNodeParams node = { CU_GRAPH_NODE_TYPE_MEM_ALLOC, .alloc = { .dptr = 0xd000, .bytesize = 13 } };
    CALL(cuGraphAddNode_v2, .nodeParams = &node);
    node.type = CU_GRAPH_NODE_TYPE_MEMSET;
    CALL(cuGraphAddNode, .nodeParams = &node);
    CALL_WITH(CUDA_ERROR_INVALID_VALUE, cuMemAlloc_v2, NULL, 1);
    CALL_WITH(CUDA_ERROR_INVALID_VALUE, cuMemFree_v2, 0x7000);
    CALL(cuMemAllocAsync, RETURNS(0), 0, NULL);
}

static void free_all(void)
{
    CALL(cuMemFree_v2, 0x1000);
    CALL(cuMemFree_v2, 0x2000);
    CALL(cuMemFreeHost, (void *)0x3000);
    CALL(cuMemFree_v2, 0x4000);
    CALL(cuMemFreeHost, (void *)0x5000);
    CALL(cuMemHostUnregister, (void *)0x6000);
    CALL(cuMemFreeAsync_ptsz, 0x7000, NULL);
    CALL(cuMemFreeAsync, 0x8000, NULL);
    CALL(cuMemUnmap, 0x9000, 0x2000);
    CALL(cuMemFreeAsync, 0xb000, RIG_CAPTURING_STREAM);
}

static void import(void)
{
    CALL(cuIpcOpenMemHandle_v2, .pdptr = RETURNS(0x1f00));
}

static void destroy(void)
{
    timeline_note_context_destroyed(RIG_CONTEXT(count));
}

static void churn(void)
{
    for (long i = 0; i < count; i++) {
        CALL(cuMemAllocAsync, RETURNS(0x1000), 8, NULL);
        CALL(cuMemFreeAsync, 0x1000, NULL);
    }
}

static uint32_t call_to_copy(void)
{
    return rig_call(CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoDAsync_v2_ptsz, NULL, CUDA_SUCCESS);
}

static void record_copy(uint64_t bytes, uint32_t correlation_id, uint32_t graph_id)
{
    rig_record(&(CUpti_ActivityMemcpy6){ .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                         .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
                                         .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PINNED,
                                         .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC,
                                         .bytes = bytes,
                                         .start = 100,
                                         .end = 130,
                                         .streamId = 7,
                                         .correlationId = correlation_id,
                                         .graphId = graph_id });
}

static void copies(void)
{
    nvtxRangePushA("upload");
    uint32_t upload = call_to_copy();
    nvtxRangePop();
    record_copy(1, upload, 0);
    rig_record(&(CUpti_ActivityMemcpyPtoP4){ .kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
                                             .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
                                             .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                             .dstKind = 200,
                                             .bytes = 2,
                                             .deviceId = 1,
                                             .srcDeviceId = 1,
                                             .correlationId =
                                                 rig_call(CUPTI_DRIVER_TRACE_CBID_cuMemcpyPeer, NULL, CUDA_SUCCESS) });
    rig_record(&(CUpti_ActivityMemset4){ .kind = CUPTI_ACTIVITY_KIND_MEMSET,
                                         .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED,
                                         .value = 171,
                                         .bytes = 3,
                                         .correlationId =
                                             rig_call(CUPTI_DRIVER_TRACE_CBID_cuMemsetD8_v2, NULL, CUDA_SUCCESS) });
}

/* Only those of 1 byte are the program's. */
static void mixed_copies(void)
{
    record_copy(2, rig_take_correlation_id(0), 0);
    record_copy(1, rig_take_correlation_id(0), 5);
    uint32_t slow = call_to_copy();
    rig_take_correlation_id((1 << 20) - 2);
    nvtxRangePushA("much later");
    call_to_copy();
    nvtxRangePop();
    record_copy(1, slow, 0);
    record_copy(2, rig_take_correlation_id((1 << 20) - 1), 0);
    record_copy(2, rig_take_correlation_id((1U << 31) - 1), 0);
}

static void many_copies(void)
{
    for (long i = 0; i < count; i++)
        record_copy(1, call_to_copy(), 0);
}

static void print_peak(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
}

static void die_on_input(void)
{
    getchar();
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } CASES[] = {
        { "init", rig_start },
        { "init_on_thread", init_on_thread },
        { "pause", rig_pause },
        { "resume", rig_resume },
        { "launch", rig_launch },
        { "spellings", spellings },
        { "nesting", nesting },
        { "results", results },
        { "push", push },
        { "pop", pop },
        { "flood", flood },
        { "threads", threads },
        { "register", register_names },
        { "fork", fork_child },
        { "profiler", profiler },
        { "allocate", allocate },
        { "free", free_all },
        { "destroy", destroy },
        { "churn", churn },
        { "copies", copies },
        { "mixed", mixed_copies },
        { "many_copies", many_copies },
        { "peak", print_peak },
        { "die", die_on_input },
        { "handle", print_handle },
        { "import", import },
    };
    for (int i = 1; i < argc; i++) {
        const char *name = strsep(&argv[i], "=");
        count = argv[i] ? strtol(argv[i], NULL, 10) : 0;
        size_t chosen = 0;
        while (strcmp(CASES[chosen].name, name) != 0)
            if (++chosen == LENGTH_OF(CASES))
                return 2;
        CASES[chosen].run();
    }
    return 0;
}
