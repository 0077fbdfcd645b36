/*
 * CUDA graphs. The program's graphs are never changed, so reading a node back shows its own kernel. Before each replay,
 * the executable graph's kernel nodes are set to their twins, each with a fresh slot, as direct launches would be.
 */
#pragma once

#include "injector/hooks/hooks.h"

/* instantiate.c */
hook graphs_before_instantiate, graphs_after_instantiate;

/*
 * Instantiates a graph of our own once the current context is quiet, and follows it as one of the program's.
 * Returns NULL if any of that fails.
 */
CUgraphExec graphs_instantiate(CUgraph source, uint64_t flags, struct context *context);

/* replay.c */
hook graphs_before_replay, graphs_after_replay;

/* updates.c */
hook graphs_before_update, graphs_after_update, graphs_before_minor_update, graphs_after_enable;

/* sources.c */
hook graphs_before_exec_destroy, graphs_before_source_destroy, graphs_before_node_destroy;
hook graphs_before_source_node_change, graphs_before_node_add;

/* These run under the driver's locks, and make no CUDA call. */
void graphs_note_clone(CUgraphNode clone, CUgraphNode original);
void graphs_note_clone_gone(CUgraphNode clone);
void graphs_note_pairing(CUgraphNode in_exec, CUgraphNode replacement);
void graphs_note_source_gone(CUgraph source);

static inline void graphs_on_resource(CUpti_CallbackId id, const CUpti_GraphData *data)
{
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
        graphs_note_clone(data->node, data->originalNode);
    else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING)
        graphs_note_clone_gone(data->node);
    else if (id == CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED)
        graphs_note_pairing(data->originalNode, data->node);
    else if (id == CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING)
        graphs_note_source_gone(data->graph);
}
