/* An executable graph holds clones of its source's nodes, and is changed only through those of the source. */
#include "graphs.h"

#include "launches.h"
#include "modules.h"
#include "streams.h"

enum {
    MOST_NODES = 16,
};

struct CUgraphNode_st {
    struct kernel_run run;
    void *parameters[3];
};

struct CUgraph_st {
    struct CUgraphNode_st nodes[MOST_NODES];
    size_t count;
    bool is_destroyed;
};

struct CUgraphExec_st {
    CUgraph source;
    struct CUgraph_st clone;
    bool is_changed;
};

/* Programs have one graph, so after this no other may be launched. */
static CUgraphExec updated;

CUgraph graph_create(void)
{
    CUgraph graph = memory_allocate(context_current(), sizeof *graph);
    *graph = (struct CUgraph_st){ 0 };
    return graph;
}

void graph_add_kernel(CUgraph graph, const struct kernel_run *run)
{
    CUgraphNode node = &graph->nodes[graph->count++];
    struct job *job = &node->run.job;
    *node = (struct CUgraphNode_st){ *run, { &job->outcome, &job->trips, &job->action } };
}

API(cuGraphCreate, (CUgraph * out, unsigned flags), out, flags)
{
    *in->phGraph = graph_create();
    return CUDA_SUCCESS;
}

API(cuGraphClone, (CUgraph * out, CUgraph original), out, original)
{
    *in->phGraphClone = graph_create();
    for (size_t i = 0; i < in->originalGraph->count; i++)
        graph_add_kernel(*in->phGraphClone, &in->originalGraph->nodes[i].run);
    return CUDA_SUCCESS;
}

API(cuGraphDestroy, (CUgraph graph), graph)
{
    call_notify_resource(CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING, context_current(),
                         &(CUpti_GraphData){ .graph = in->hGraph });
    in->hGraph->is_destroyed = true;
    return CUDA_SUCCESS;
}

API(cuGraphGetNodes, (CUgraph graph, CUgraphNode *nodes, size_t *count), graph, nodes, count)
{
    for (size_t i = 0; in->nodes && i < MIN(*in->numNodes, in->hGraph->count); i++)
        in->nodes[i] = &in->hGraph->nodes[i];
    *in->numNodes = in->hGraph->count;
    return CUDA_SUCCESS;
}

API(cuGraphNodeGetType, (CUgraphNode node, CUgraphNodeType *out), node, out)
{
    *in->type = CU_GRAPH_NODE_TYPE_KERNEL;
    return CUDA_SUCCESS;
}

API(cuGraphKernelNodeGetAttribute, (CUgraphNode node, CUkernelNodeAttrID attribute, CUkernelNodeAttrValue *out), node,
    attribute, out)
{
    *in->value_out = (CUkernelNodeAttrValue){ 0 };
    return CUDA_SUCCESS;
}

API(cuGraphKernelNodeGetParams_v2, (CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *out), node, out)
{
    const struct kernel_run *run = &in->hNode->run;
    *in->nodeParams = (CUDA_KERNEL_NODE_PARAMS){
        .func = run->function,
        .gridDimX = run->shape.grid[0],
        .gridDimY = run->shape.grid[1],
        .gridDimZ = run->shape.grid[2],
        .blockDimX = run->shape.block[0],
        .blockDimY = run->shape.block[1],
        .blockDimZ = run->shape.block[2],
        .sharedMemBytes = run->shared_bytes,
        .kernelParams = in->hNode->parameters,
        .ctx = run->function->module->context,
    };
    return CUDA_SUCCESS;
}

API(cuGraphInstantiateWithFlags, (CUgraphExec * out, CUgraph source, unsigned long long flags), out, source, flags)
{
    CUgraphExec executable = memory_allocate(context_current(), sizeof *executable);
    *executable = (struct CUgraphExec_st){ .source = in->hGraph, .clone = *in->hGraph };
    double_holdings.executables++;
    for (size_t i = 0; i < in->hGraph->count; i++)
        call_notify_resource(
            CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, context_current(),
            &(CUpti_GraphData){ .node = &executable->clone.nodes[i], .originalNode = &in->hGraph->nodes[i] });
    *in->phGraphExec = executable;
    return CUDA_SUCCESS;
}

API(cuGraphExecDestroy, (CUgraphExec executable), executable)
{
    in->hGraphExec->clone.is_destroyed = true;
    double_holdings.executables--;
    double_holdings.changed_executables -= in->hGraphExec->is_changed;
    return CUDA_SUCCESS;
}

/* Stands for any update that the injector does not copy. */
API(cuGraphExecHostNodeSetParams, (CUgraphExec executable, CUgraphNode node, const CUDA_HOST_NODE_PARAMS *params),
    executable, node, params)
{
    updated = in->hGraphExec;
    return CUDA_SUCCESS;
}

API(cuGraphExecGetFlags, (CUgraphExec executable, cuuint64_t *out), executable, out)
{
    *in->flags = 0;
    return CUDA_SUCCESS;
}

API(cuGraphExecKernelNodeSetParams_v2,
    (CUgraphExec executable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *params), executable, node, params)
{
    CUgraph source = in->hGraphExec->source;
    if (source->is_destroyed)
        double_report_misuse("a node of a destroyed graph was used");
    const CUDA_KERNEL_NODE_PARAMS *params = in->nodeParams;
    struct request request = { .function = params->func,
                               .shape = SHAPE_OF(params),
                               .shared_bytes = params->sharedMemBytes,
                               .parameters = params->kernelParams,
                               .extra = params->extra };
    struct kernel_run run;
    CUresult result = launch_prepare(&request, in->hNode->run.function->module->context, &run);
    if (result)
        return result;
    in->hGraphExec->clone.nodes[in->hNode - source->nodes].run = run;
    double_holdings.changed_executables += !in->hGraphExec->is_changed;
    in->hGraphExec->is_changed = true;
    return CUDA_SUCCESS;
}

API(cuGraphLaunch, (CUgraphExec executable, CUstream stream), executable, stream)
{
    CUgraph graph = &in->hGraph->clone;
    if (graph->is_destroyed || (updated && updated != in->hGraph))
        double_report_misuse("a destroyed or outdated graph was launched");
    if ((double_quirks & QUIRK_REFUSES_GRAPHS) ||
        (in->hGraph->is_changed && (double_quirks & QUIRK_REFUSES_CHANGED_GRAPHS)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = CUDA_SUCCESS;
    for (CUgraphNode node = graph->nodes; node < graph->nodes + graph->count && !result; node++) {
        node->run.graph_id = 1;
        node->run.node_id = (uintptr_t)node;
        result = launch_enqueue(stream_resolve(in->hStream, false), &node->run);
    }
    return result;
}
