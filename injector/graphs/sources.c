/* An executable graph's nodes can be set only through its source's, so the source must last as long as it does. */
#include "injector/diagnostics.h"
#include "injector/graphs/execs.h"
#include "injector/graphs/graphs.h"
#include "injector/threads.h"

static bool take_source(struct exec *exec, const void *source)
{
    exec->owns_source |= exec->source == source;
    return false;
}

static bool is_traced_from(struct exec *exec, const void *source)
{
    return !exec->is_untraceable && exec->source == source;
}

static bool is_traced_with_node(struct exec *exec, const void *node)
{
    return !exec->is_untraceable && exec_find_node(exec, (CUgraphNode)node);
}

static void give_up_all(bool (*matches)(struct exec *, const void *), const void *argument, const char *cause)
{
    for (struct exec *exec; (exec = execs_search(matches, argument));) {
        HOLD(&exec->lock);
        exec_give_up(exec, cause);
    }
}

/* A call cannot be skipped, so the driver is given an empty graph to destroy. */
void graphs_before_source_destroy(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    cuGraphDestroy_params *arguments = (void *)call->functionParams;
    CUgraph source = arguments->hGraph, stand_in;
    if (!source || !execs_search(is_traced_from, source))
        return;
    if (driver.cuGraphCreate(&stand_in, 0)) {
        give_up_all(is_traced_from, source, "its source could not be kept");
        return;
    }
    execs_search(take_source, source);
    arguments->hGraph = stand_in;
}

void graphs_before_exec_destroy(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    CUgraphExec handle = ((const cuGraphExecDestroy_params *)call->functionParams)->hGraphExec;
    struct exec *exec = execs_lock(handle);
    if (exec)
        understudy_release(exec);
    exec_unlock(exec);
    execs_discard(handle);
}

void graphs_before_node_destroy(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    give_up_all(is_traced_with_node, ((const cuGraphDestroyNode_params *)call->functionParams)->hNode,
                "a node of its source was destroyed");
}

void graphs_before_source_node_change(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    const cuGraphNodeSetParams_params *arguments = call->functionParams;
    if (arguments->nodeParams && arguments->nodeParams->type == CU_GRAPH_NODE_TYPE_GRAPH)
        give_up_all(is_traced_with_node, arguments->hNode, "a child graph of its source was replaced");
}

void graphs_before_node_add(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const CUgraphNodeParams *params = call_added_node(id, call);
    if (params && params->type == CU_GRAPH_NODE_TYPE_GRAPH &&
        params->graph.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE)
        give_up_all(is_traced_from, params->graph.graph, "its source was moved into another graph");
}

static bool orphan(struct exec *exec, const void *source)
{
    if (exec->source != source)
        return false;
    if (!exec->is_untraceable && exec->replay_count)
        diagnostics_add(DIAGNOSTIC(ERROR, .cause = "stray_twin", .count = 1),
                        "a graph's source went with its parent, so its twins may add to other launches' results");
    exec->is_untraceable = true;
    exec->owns_source = false;
    exec->source = NULL;
    return false;
}

/* Only a source that was another graph's child can go while its executable graph is traced. */
void graphs_note_source_gone(CUgraph source)
{
    execs_search(orphan, source);
}
