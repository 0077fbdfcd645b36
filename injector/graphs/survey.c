/* Walks a graph through the driver's public calls. They do not lead into a conditional node's body. */
#include "injector/graphs/survey.h"

#include <errno.h>

enum {
    MOST_SPANS = 4096,
};

int survey_note_written(struct survey *survey, struct span span)
{
    size_t count = survey->written.size / sizeof span;
    if (count < MOST_SPANS)
        return buffer_append(&survey->written, &span, sizeof span);
    /* Updates only add spans, so past a bound the last one grows to cover them. */
    struct span *last = (struct span *)survey->written.data + count - 1;
    *last = (struct span){ MIN(last->begin, span.begin), MAX(last->end, span.end) };
    return 0;
}

int survey_note_copy(struct survey *survey, const CUDA_MEMCPY3D *copy)
{
    size_t rows = (copy->dstZ + copy->Depth - 1) * copy->dstHeight + copy->dstY + copy->Height - 1;
    size_t bytes = rows * copy->dstPitch + copy->dstXInBytes + copy->WidthInBytes;
    return survey_note_written(survey, (struct span){ copy->dstDevice, copy->dstDevice + bytes });
}

int survey_note_memset(struct survey *survey, const CUDA_MEMSET_NODE_PARAMS *fill)
{
    size_t bytes = (fill->height - 1) * fill->pitch + fill->width * fill->elementSize;
    return survey_note_written(survey, (struct span){ fill->dst, fill->dst + bytes });
}

static int unreadable(struct failure *why)
{
    return FAIL(why, -ENOTSUP, "one of its nodes could not be read");
}

static int add_kernel(struct survey *survey, CUgraphNode source, struct failure *why)
{
    CUkernelNodeAttrValue updatable = { 0 }, cooperative = { 0 };
    driver.cuGraphKernelNodeGetAttribute(source, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, &updatable);
    if (updatable.deviceUpdatableKernelNode.deviceUpdatable)
        return FAIL(why, -ENOTSUP, "kernels may update its nodes");
    driver.cuGraphKernelNodeGetAttribute(source, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &cooperative);
    struct node node = {
        .type = CU_GRAPH_NODE_TYPE_KERNEL,
        .source = source,
        .kernel_index = survey->kernel_count++,
        .is_cooperative = cooperative.cooperative,
    };
    if (node_params_read(&node.params, source) && buffer_append(&survey->nodes, &node, sizeof node) == 0)
        return 0;
    node_params_release(&node.params);
    return unreadable(why);
}

static int add_child(struct survey *survey, CUgraphNode source, struct failure *why)
{
    size_t index = survey->nodes.size / sizeof(struct node);
    struct node node = { .type = CU_GRAPH_NODE_TYPE_GRAPH, .source = source };
    CUgraph child;
    if (driver.cuGraphChildGraphNodeGetGraph(source, &child) || buffer_append(&survey->nodes, &node, sizeof node))
        return unreadable(why);
    int err = survey_take(survey, child, why);
    survey_begin(survey)[index].end = survey->nodes.size / sizeof node;
    return err;
}

static int add_node(struct survey *survey, CUgraphNode source, struct failure *why)
{
    CUgraphNodeType type;
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    if (driver.cuGraphNodeGetType(source, &type))
        return unreadable(why);
    switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return add_kernel(survey, source, why);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return add_child(survey, source, why);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return driver.cuGraphMemcpyNodeGetParams(source, &copy) || survey_note_copy(survey, &copy) ? unreadable(why)
                                                                                                   : 0;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return driver.cuGraphMemsetNodeGetParams(source, &fill) || survey_note_memset(survey, &fill) ? unreadable(why)
                                                                                                     : 0;
    /* These run what we cannot see, or wait for work outside the graph. */
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
    case CU_GRAPH_NODE_TYPE_HOST:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return survey_note_written(survey, (struct span){ 0, UINT64_MAX }) ? unreadable(why) : 0;
    default:
        return 0;
    }
}

int survey_take(struct survey *survey, CUgraph graph, struct failure *why)
{
    size_t count = 0;
    if (driver.cuGraphGetNodes(graph, NULL, &count))
        return unreadable(why);
    AUTO(free) CUgraphNode *sources = calloc(count + 1, sizeof *sources);
    if (!sources || (count && driver.cuGraphGetNodes(graph, sources, &count)))
        return unreadable(why);
    int err = 0;
    for (size_t i = 0; i < count && !err; i++)
        err = add_node(survey, sources[i], why);
    return err;
}

void survey_release(struct survey *survey)
{
    for (struct node *node = survey_begin(survey); node < survey_end(survey); node++)
        node_params_release(&node->params);
    buffer_release(&survey->nodes);
    buffer_release(&survey->written);
}
