/* Follows the program's changes to an executable graph, so that our copy of each node stays what the program means. */
#include <string.h>

#include "injector/graphs/constants.h"
#include "injector/graphs/graphs.h"

/* Any of the calls that update an executable graph. One of the last four members is set. */
struct update {
    struct exec *locked;
    struct exec *exec; /* NULL unless it is traced. */
    struct node *node; /* The kernel or child graph to change. NULL for the whole graph. */
    CUgraph graph;
    const CUDA_KERNEL_NODE_PARAMS *kernel;
    const CUDA_MEMCPY3D *copy;
    const CUDA_MEMSET_NODE_PARAMS *fill;
};

struct pairing {
    CUgraphNode in_exec;
    CUgraphNode replacement;
};

static _Thread_local struct update current;
static _Thread_local CUDA_KERNEL_NODE_PARAMS widened;
static _Thread_local struct buffer pairings;

/* Newer versions of a node's parameters only add members. */
static void read_any_node(const CUgraphNodeParams *params)
{
    if (params->type == CU_GRAPH_NODE_TYPE_KERNEL)
        current.kernel = (const void *)&params->kernel;
    else if (params->type == CU_GRAPH_NODE_TYPE_GRAPH)
        current.graph = params->graph.graph;
    else if (params->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        current.copy = &params->memcpy.copyParams;
    else if (params->type == CU_GRAPH_NODE_TYPE_MEMSET)
        current.fill = (const void *)&params->memset;
}

/* Each of the calls that update one node has the exec, the node, and then a pointer. */
static void read_node_update(CUpti_CallbackId id, const cuGraphExecNodeSetParams_params *arguments)
{
    void *params = arguments->nodeParams;
    current.node = exec_find_node(current.exec, arguments->hNode);
    if (!params)
        return;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams)
        current.kernel = memcpy(&widened, params, sizeof(CUDA_KERNEL_NODE_PARAMS_v1));
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams_v2)
        current.kernel = params;
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphExecChildGraphNodeSetParams)
        current.graph = params;
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphExecMemcpyNodeSetParams)
        current.copy = params;
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphExecMemsetNodeSetParams)
        current.fill = params;
    else
        read_any_node(params);
    /* One in a conditional node's body is not ours to follow. */
    if (!current.node)
        current.graph = NULL, current.kernel = NULL;
}

static struct node *scope_begin(void)
{
    return current.node ? current.node + 1 : survey_begin(&current.exec->survey);
}

static struct node *scope_end(void)
{
    return current.node ? survey_begin(&current.exec->survey) + current.node->end : survey_end(&current.exec->survey);
}

void graphs_before_update(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const cuGraphExecUpdate_params *arguments = call->functionParams;
    struct exec *exec = execs_lock(arguments->hGraphExec);
    current = (struct update){ .locked = exec, .exec = exec && !exec->is_untraceable ? exec : NULL };
    if (!current.exec)
        return;
    exec->understudy.is_outdated = true;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate || id == CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2)
        current.graph = arguments->hGraph;
    else
        read_node_update(id, call->functionParams);
    /* The driver compares the two graphs, and must find the program's kernels in both. */
    if (current.graph)
        exec_restore(exec, scope_begin(), scope_end());
}

void graphs_note_pairing(CUgraphNode in_exec, CUgraphNode replacement)
{
    if (current.graph)
        buffer_append(&pairings, &(struct pairing){ in_exec, replacement }, sizeof(struct pairing));
}

static uint64_t sum_hashes(const struct node *begin, const struct node *end)
{
    uint64_t sum = 0;
    for (const struct node *node = begin; node < end; node++)
        sum += node->type == CU_GRAPH_NODE_TYPE_KERNEL ? node_params_hash(&node->params) : 0;
    return sum;
}

static bool follow_pairings(void)
{
    const struct pairing *list = (const struct pairing *)pairings.data;
    for (size_t i = 0; i < pairings.size / sizeof *list; i++) {
        struct node *node;
        HASH_FIND(by_clone, current.exec->by_clone, &list[i].in_exec, sizeof list[i].in_exec, node);
        if (node && node->type == CU_GRAPH_NODE_TYPE_KERNEL && !node_params_read(&node->params, list[i].replacement))
            return false;
    }
    return true;
}

/* CUPTI shows how the driver paired the nodes that changed. If it showed them all, both graphs now hold the same. */
static bool follow_graph(void)
{
    AUTO(survey_release) struct survey update = { 0 };
    if (survey_take(&update, current.graph, NULL) || !follow_pairings() ||
        sum_hashes(scope_begin(), scope_end()) != sum_hashes(survey_begin(&update), survey_end(&update)))
        return false;
    struct survey *survey = &current.exec->survey;
    survey->written.size = current.node ? survey->written.size : 0;
    const struct span *spans = (const struct span *)update.written.data;
    for (size_t i = 0; i < update.written.size / sizeof *spans; i++)
        if (survey_note_written(survey, spans[i]))
            return false;
    return true;
}

static bool follow_update(void)
{
    constants_forget(current.exec);
    if (current.graph)
        return follow_graph();
    if (current.kernel) {
        exec_note_twin(current.exec, current.node, NULL);
        return node_params_copy(&current.node->params, current.kernel);
    }
    if (current.copy)
        return survey_note_copy(&current.exec->survey, current.copy) == 0;
    return !current.fill || survey_note_memset(&current.exec->survey, current.fill) == 0;
}

void graphs_after_update(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    /* After a call that paired nodes and then failed, there is no telling which of them it changed. */
    if (current.exec && (call_succeeded(call) ? !follow_update() : pairings.size))
        exec_give_up(current.exec, "an update of it could not be followed");
    exec_unlock(current.locked);
    current = (struct update){ 0 };
    buffer_release(&pairings);
}

/* These change nothing that we keep a copy of. Each has the exec as its first argument. */
void graphs_before_minor_update(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    struct exec *exec = execs_lock(*(const CUgraphExec *)call->functionParams);
    if (exec)
        exec->understudy.is_outdated = true;
    exec_unlock(exec);
}

void graphs_after_enable(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    const cuGraphNodeSetEnabled_params *arguments = call->functionParams;
    const struct exec *exec = call_succeeded(call) ? execs_find(arguments->hGraphExec) : NULL;
    struct node *node = exec ? exec_find_node(exec, arguments->hNode) : NULL;
    if (node)
        node->is_disabled = !arguments->isEnabled;
}
