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
    /* Another thread may be restoring it after a detach. */
    pthread_mutex_lock(&exec->lock);
    pthread_mutex_unlock(&exec->lock);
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

void exec_note_twin(struct exec *exec, struct node *node, const struct function *function)
{
    exec->twin_count += (function != NULL) - (node->twin_of != NULL);
    exec->has_failed_to_restore = exec->has_failed_to_restore && exec->twin_count;
    node->twin_of = function;
}

void exec_restore(struct exec *exec, struct node *begin, struct node *end)
{
    for (struct node *node = begin; node < end && exec->twin_count; node++) {
        if (!node->twin_of)
            continue;
        struct failure why;
        CUresult result =
            node_params_apply(&node->params, node_params_target(&node->params), exec->handle, node->source);
        if (!driver_check(result, "give a graph's node its own kernel back", &why)) {
            exec_note_twin(exec, node, NULL);
            continue;
        }
        exec->has_failed_to_restore = true;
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

static bool holds_twins(struct exec *exec, const void *unused)
{
    (void)unused;
    return exec->twin_count;
}

static bool has_stray_twins(struct exec *exec, const void *unused)
{
    return holds_twins(exec, unused) && (exec->is_untraceable || exec->has_failed_to_restore);
}

bool execs_have_stray_twins(void)
{
    return execs_search(has_stray_twins, NULL);
}

static bool lock_for_restoring(struct exec *exec, const void *unused)
{
    return holds_twins(exec, unused) && !has_stray_twins(exec, unused) && pthread_mutex_trylock(&exec->lock) == 0;
}

/* A graph may outlast its kernels or their context, and can then never be launched. */
static void restore_if_alive(struct exec *exec, struct node *node)
{
    AUTO(context_leave) struct context_visit visit = context_enter(node->params.context);
    if (node->twin_of->module->is_unloaded)
        exec_note_twin(exec, node, NULL);
    exec_restore(exec, node, node + 1);
}

bool execs_restore_all(void)
{
    for (struct exec *exec; (exec = execs_search(lock_for_restoring, NULL)); exec_unlock(exec))
        for (struct node *node = survey_begin(&exec->survey); node < survey_end(&exec->survey); node++)
            if (node->twin_of)
                restore_if_alive(exec, node);
    return !execs_search(holds_twins, NULL);
}

static bool has_source(struct exec *exec, const void *source)
{
    return exec->source == source;
}

void execs_discard(CUgraphExec handle)
{
    struct exec *exec = execs_remove(handle);
    if (!exec)
        return;
    CUgraph source = exec->owns_source ? exec->source : NULL;
    exec_free(exec);
    if (source && !execs_search(has_source, source))
        driver.cuGraphDestroy(source);
}

void execs_forget(void)
{
    while (execs_by_handle)
        execs_discard(execs_by_handle->handle);
}
