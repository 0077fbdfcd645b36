/* Learns a new executable graph's nodes, and the ids under which CUPTI will report them. */
#include <errno.h>

#include "injector/graphs/execs.h"
#include "injector/graphs/graphs.h"
#include "injector/settings.h"
#include "injector/uplink.h"

/* Every call that instantiates a graph starts with these. */
typedef cuGraphInstantiateWithFlags_params instantiate_params;

/* From one hook to the other. */
static _Thread_local struct exec *nascent;
static _Thread_local struct failure unfit;

static int index_sources(struct exec *exec, struct failure *why)
{
    for (struct node *node = survey_begin(&exec->survey); node < survey_end(&exec->survey); node++) {
        HASH_ADD(by_source, exec->by_source, source, sizeof node->source, node);
        if (!node->by_source.tbl)
            return FAIL(why, -ENOMEM, "there was no memory to follow it");
    }
    return 0;
}

static void begin(CUgraph source)
{
    nascent = calloc(1, sizeof *nascent);
    if (!nascent)
        return;
    pthread_mutex_init(&nascent->lock, NULL);
    nascent->source = source;
    nascent->is_untraceable = survey_take(&nascent->survey, source, &unfit) || index_sources(nascent, &unfit);
}

void graphs_before_instantiate(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    const instantiate_params *arguments = call->functionParams;
    nascent = NULL;
    if (arguments->hGraph && (uplink_number() || settings.mode != MODE_WHOLE))
        begin(arguments->hGraph);
}

void graphs_note_clone(CUgraphNode clone, CUgraphNode original)
{
    struct node *node = nascent ? exec_find_node(nascent, original) : NULL;
    if (!node || node->clone)
        return;
    node->clone = clone;
    HASH_ADD(by_clone, nascent->by_clone, clone, sizeof clone, node);
    node->clone = node->by_clone.tbl ? clone : NULL;
}

void graphs_note_clone_gone(CUgraphNode clone)
{
    struct node *node = NULL;
    if (nascent)
        HASH_FIND(by_clone, nascent->by_clone, &clone, sizeof clone, node);
    if (!node)
        return;
    HASH_DELETE(by_clone, nascent->by_clone, node);
    node->clone = NULL;
}

/* The driver renumbers a child graph's clones as it flattens the graph, so ids are read only now. */
static int finish(struct exec *exec, struct failure *why)
{
    cuuint64_t flags = 0;
    driver.cuGraphExecGetFlags(exec->handle, &flags);
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        return FAIL(why, -ENOTSUP, "kernels may launch it, and their launches have no rows");
    for (struct node *node = survey_begin(&exec->survey); node < survey_end(&exec->survey); node++)
        if (node->type == CU_GRAPH_NODE_TYPE_KERNEL &&
            (!node->clone || cupti.cuptiGetGraphNodeId(node->clone, &node->id)))
            return FAIL(why, -ENOTSUP, "CUPTI did not show how it numbers the nodes");
    return 0;
}

/* One that went with its context may have left its handle to a new one. */
static void forget_predecessor(CUgraphExec handle)
{
    struct exec *predecessor = execs_remove(handle);
    if (predecessor)
        exec_free(predecessor);
}

void graphs_after_instantiate(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    AUTO(exec_free) struct exec *exec = TAKE(nascent);
    if (!call_succeeded(call))
        return;
    CUgraphExec handle = *((const instantiate_params *)call->functionParams)->phGraphExec;
    forget_predecessor(handle);
    if (!exec)
        return;
    exec->handle = handle;
    if (exec->is_untraceable || finish(exec, &unfit)) {
        exec_give_up(exec, unfit.message);
        return;
    }
    understudy_keep_blueprint(exec);
    if (execs_add(exec))
        exec = NULL;
    else
        understudy_release(exec);
}

static bool instantiate_quietly(struct exec *exec, uint64_t flags, struct context *context)
{
    if (quiet_begin(&context->quiet, context->handle, NULL))
        return false;
    CUresult result = driver.cuGraphInstantiateWithFlags(&exec->handle, exec->source, flags);
    quiet_end(&context->quiet);
    return !result;
}

CUgraphExec graphs_instantiate(CUgraph source, uint64_t flags, struct context *context)
{
    /* Not behind the gate: this takes each function's lock, which another thread may hold as it waits there. */
    begin(source);
    bool is_made = nascent && !nascent->is_untraceable && instantiate_quietly(nascent, flags, context);
    AUTO(exec_free) struct exec *exec = TAKE(nascent);
    if (!is_made)
        return NULL;
    forget_predecessor(exec->handle);
    if (!finish(exec, NULL) && execs_add(exec))
        return TAKE(exec)->handle;
    driver.cuGraphExecDestroy(exec->handle);
    return NULL;
}
