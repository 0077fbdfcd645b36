// Ways to build, change and replay CUDA graphs. test_graphs.py lists the trips that each replay must count.
#include <cooperative_groups.h>

#include "work.cuh"

static uint32_t *out;
static cudaStream_t stream;

__constant__ uint32_t constant_trips;

extern "C" __global__ void other_work(uint64_t salt, uint32_t *out, uint32_t trips)
{
    atomicAdd(out + 32 + threadIdx.x, reverse_often(salt, trips));
}

extern "C" __global__ void constant_work(uint32_t *out)
{
    atomicAdd(out + threadIdx.x, reverse_often(threadIdx.x, constant_trips));
}

extern "C" __global__ void grid_work(uint32_t *out, uint32_t trips)
{
    cooperative_groups::this_grid().sync();
    atomicAdd(out + threadIdx.x, reverse_often(threadIdx.x, trips));
}

extern "C" __global__ void cluster_work(uint32_t *out, uint32_t trips)
{
    atomicAdd(out + threadIdx.x, reverse_often(cooperative_groups::this_cluster().num_blocks(), trips));
}

struct work_node {
    uint32_t trips;
    void *values[2] = { &out, &trips };
    cudaKernelNodeParams params = { reinterpret_cast<void *>(work), 1, 32, 0, values };

    explicit work_node(uint32_t trips) : trips(trips)
    {
    }
};

static cudaGraph_t new_graph()
{
    cudaGraph_t graph;
    CHECK(cudaGraphCreate(&graph, 0));
    return graph;
}

static cudaGraphNode_t add_work(cudaGraph_t graph, uint32_t trips, std::vector<cudaGraphNode_t> after = {})
{
    cudaGraphNode_t node;
    work_node added(trips);
    CHECK(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &added.params));
    return node;
}

static cudaGraphNode_t add_child(cudaGraph_t graph, cudaGraph_t child, cudaGraphNode_t after)
{
    cudaGraphNode_t node;
    CHECK(cudaGraphAddChildGraphNode(&node, graph, &after, 1, child));
    return node;
}

static cudaGraph_t chain(std::vector<uint32_t> trips)
{
    cudaGraph_t graph = new_graph();
    std::vector<cudaGraphNode_t> last;
    for (uint32_t count : trips)
        last = { add_work(graph, count, last) };
    return graph;
}

static cudaGraph_t capture(const std::function<void()> &launch)
{
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch();
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned long long flags = 0)
{
    cudaGraphExec_t exec;
    CHECK(cudaGraphInstantiate(&exec, graph, flags));
    return exec;
}

static cudaGraphExec_t replay(cudaGraphExec_t exec, int times = 1)
{
    for (int i = 0; i < times; i++)
        CHECK(cudaGraphLaunch(exec, stream));
    return exec;
}

static void captured()
{
    cudaGraph_t graph = capture([] {
        void *scratch;
        work<<<1, 32, 0, stream>>>(out, 3);
        CHECK(cudaMallocAsync(&scratch, 128, stream));
        CHECK(cudaMemsetAsync(scratch, 0, 128, stream));
        other_work<<<1, 32, 0, stream>>>(7, out, 5);
        CHECK(cudaFreeAsync(scratch, stream));
    });
    cudaGraphExec_t exec = instantiate(graph);
    CHECK(cudaGraphDestroy(graph));
    CHECK(cudaGraphExecDestroy(replay(exec, 3)));
}

static void children()
{
    cudaGraph_t graph = new_graph(), middle = new_graph();
    add_child(middle, chain({ 3, 4 }), add_work(middle, 2));
    cudaGraphNode_t first = add_work(graph, 1), nested = add_child(graph, middle, first);
    cudaGraphNode_t beside = add_child(graph, chain({ 5, 6 }), first);
    add_work(graph, 200000, { beside, nested });
    cudaGraphExec_t exec = replay(instantiate(graph));
    CHECK(cudaGraphExecChildGraphNodeSetParams(exec, beside, chain({ 50, 6 })));
    replay(exec);
}

static void node_updates()
{
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t first = add_work(graph, 1), second = add_work(graph, 2, { first });
    cudaGraphExec_t exec = replay(instantiate(graph)), sibling = instantiate(graph);
    work_node longer(10);
    CHECK(cudaGraphExecKernelNodeSetParams(exec, first, &longer.params));
    replay(exec);

    uint64_t salt = 9;
    uint32_t trips = 20;
    void *values[] = { &salt, &out, &trips };
    cudaGraphNodeParams other = {};
    other.type = cudaGraphNodeTypeKernel;
    other.kernel.func = reinterpret_cast<void *>(other_work);
    other.kernel.gridDim = 2;
    other.kernel.blockDim = 32;
    other.kernel.kernelParams = values;
    CHECK(cudaGraphExecNodeSetParams(exec, second, &other));
    CHECK(cudaGraphNodeSetEnabled(exec, first, false));
    replay(exec);
    CHECK(cudaGraphNodeSetEnabled(exec, first, true));
    replay(exec);
    replay(sibling);

    cudaKernelNodeParams seen;
    CHECK(cudaGraphKernelNodeGetParams(first, &seen));
    printf("reads back its own: %d %u\n", seen.func == work, *static_cast<uint32_t *>(seen.kernelParams[1]));
}

// The driver pairs the two branches by the order of the last node's dependencies, not by their order of creation.
static cudaGraph_t fork_and_join(uint32_t left, uint32_t right, bool reversed, cudaGraphNode_t *left_node = nullptr)
{
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t one = add_work(graph, reversed ? right : left), two = add_work(graph, reversed ? left : right);
    add_work(graph, 9, { reversed ? two : one, reversed ? one : two });
    if (left_node)
        *left_node = one;
    return graph;
}

static void exec_updates()
{
    cudaGraphNode_t left;
    cudaGraphExec_t exec = replay(instantiate(fork_and_join(1, 2, false, &left)));
    cudaGraphExecUpdateResultInfo info;
    cudaGraph_t update = fork_and_join(10, 20, true);
    CHECK(cudaGraphExecUpdate(exec, update, &info));
    CHECK(cudaGraphDestroy(update));
    replay(exec);
    work_node longer(100);
    CHECK(cudaGraphExecKernelNodeSetParams(exec, left, &longer.params));
    replay(exec);
    printf("another shape: %s\n", cudaGetErrorName(cudaGraphExecUpdate(exec, chain({ 1 }), &info)));
    cudaGetLastError();
    replay(exec);
}

static void special_nodes()
{
    replay(instantiate(capture([] {
               uint32_t trips = 2;
               void *values[] = { &out, &trips };
               CHECK(cudaLaunchCooperativeKernel(grid_work, 4, 32, values, 0, stream));
               cudaLaunchAttribute attributes[2] = { { cudaLaunchAttributeClusterDimension },
                                                     { cudaLaunchAttributeProgrammaticStreamSerialization } };
               attributes[0].val.clusterDim = { 2, 1, 1 };
               attributes[1].val.programmaticStreamSerializationAllowed = 1;
               cudaLaunchConfig_t config = { 4, 32, 0, stream, attributes, 2 };
               CHECK(cudaLaunchKernelEx(&config, cluster_work, out, 3));
           })),
           2);
}

static void constants()
{
    cudaGraphExec_t exec = instantiate(capture([] { constant_work<<<1, 32, 0, stream>>>(out); }));
    for (uint32_t trips : { 4, 6 }) {
        CHECK(cudaMemcpyToSymbolAsync(constant_trips, &trips, sizeof trips, 0, cudaMemcpyHostToDevice, stream));
        replay(exec);
    }
    uint32_t *trips;
    CHECK(cudaMallocHost(&trips, sizeof *trips));
    *trips = 11;
    replay(instantiate(capture([trips] {
        CHECK(cudaMemcpyToSymbolAsync(constant_trips, trips, sizeof *trips, 0, cudaMemcpyHostToDevice, stream));
        constant_work<<<1, 32, 0, stream>>>(out);
    })));
}

static void conditional()
{
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t first = add_work(graph, 1), node;
    cudaGraphNodeParams params = {};
    params.type = cudaGraphNodeTypeConditional;
    CHECK(cudaGraphConditionalHandleCreate(&params.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
    params.conditional.type = cudaGraphCondTypeIf;
    params.conditional.size = 1;
    CHECK(cudaGraphAddNode(&node, graph, &first, nullptr, 1, &params));
    add_work(params.conditional.phGraph_out[0], 2);
    add_work(graph, 3, { node });
    replay(instantiate(graph), 2);
}

static void destroyed_node()
{
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t node = add_work(graph, 1);
    cudaGraphExec_t exec = replay(instantiate(graph));
    CHECK(cudaGraphDestroyNode(node));
    replay(exec);
    work<<<1, 32, 0, stream>>>(out, 2);
}

int main(int argc, char **argv)
{
    out = zeroed(64);
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    run_cases(argc, argv,
              {
                  { "captured", captured },
                  { "children", children },
                  { "node_updates", node_updates },
                  { "exec_updates", exec_updates },
                  { "special_nodes", special_nodes },
                  { "constants", constants },
                  { "conditional", conditional },
                  { "destroyed_node", destroyed_node },
                  { "device_launch", [] { replay(instantiate(chain({ 1 }), cudaGraphInstantiateFlagDeviceLaunch)); } },
              });
    print_checksum(out, 64);
}
