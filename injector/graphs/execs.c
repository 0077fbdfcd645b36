/* The table of executable graphs. */
#include "injector/graphs/execs.h"

#include "injector/diagnostics.h"
#include "injector/threads.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct exec *execs_by_handle;

bool execs_add(struct exec *exec)
{
    HOLD(&lock);
    HASH_ADD_PTR(execs_by_handle, handle, exec);
    return exec->hh.tbl;
}

struct exec *execs_find(CUgraphExec handle)
{
    HOLD(&lock);
    struct exec *exec;
    HASH_FIND_PTR(execs_by_handle, &handle, exec);
    return exec;
}

struct exec *execs_lock(CUgraphExec handle)
{
    struct exec *exec = execs_find(handle);
    if (exec)
        pthread_mutex_lock(&exec->lock);
    return exec;
}

void exec_unlock(struct exec *exec)
{
    if (exec)
        pthread_mutex_unlock(&exec->lock);
}

struct exec *execs_remove(CUgraphExec handle)
{
    HOLD(&lock);
    struct exec *exec;
    HASH_FIND_PTR(execs_by_handle, &handle, exec);
    if (exec)
        HASH_DEL(execs_by_handle, exec);
    return exec;
}

struct exec *execs_search(bool (*matches)(struct exec *exec, const void *argument), const void *argument)
{
    HOLD(&lock);
    struct exec *exec = execs_by_handle;
    while (exec && !matches(exec, argument))
        exec = exec->hh.next;
    return exec;
}

void exec_free(struct exec *exec)
{
    HASH_CLEAR(by_source, exec->by_source);
    HASH_CLEAR(by_clone, exec->by_clone);
    survey_release(&exec->survey);
    buffer_release(&exec->constants_verdicts);
    free(exec);
}

struct node *exec_find_node(const struct exec *exec, CUgraphNode source)
{
    struct node *node;
    HASH_FIND(by_source, exec->by_source, &source, sizeof source, node);
    return node;
}

void exec_restore(struct exec *exec, struct node *begin, struct node *end)
{
    for (struct node *node = begin; node < end; node++) {
        if (!node->holds_twin)
            continue;
        struct failure why;
        CUresult result =
            node_params_apply(&node->params, node_params_target(&node->params), exec->handle, node->source);
        node->holds_twin = driver_check(result, "give a graph's node its own kernel back", &why);
        if (node->holds_twin)
            diagnostics_add(DIAGNOSTIC(ERROR, .cause = "stray_twin", .count = 1),
                            "%s, so its twin may add to other launches' results", why.message);
    }
}

void exec_give_up(struct exec *exec, const char *cause)
{
    exec_restore(exec, survey_begin(&exec->survey), survey_end(&exec->survey));
    exec->is_untraceable = true;
    diagnostics_add(DIAGNOSTIC(WARNING, .cause = "graph_not_traced", .count = 1),
                    "a graph's kernels are only timed, because %s", cause);
}
