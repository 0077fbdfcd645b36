/* The driver may wait for a context to make or destroy a graph, so unless the program does too, we wait for quiet. */
#include "injector/graphs/understudy.h"

#include "injector/graphs/execs.h"
#include "injector/graphs/graphs.h"
#include "injector/settings.h"

/* NULL unless all its kernels are in one. */
static struct context *only_context(const struct survey *survey)
{
    struct context *context = NULL;
    for (const struct node *node = survey_begin(survey); node < survey_end(survey); node++) {
        if (node->type == CU_GRAPH_NODE_TYPE_KERNEL && context && context != node->params.context)
            return NULL;
        context = context ?: node->params.context;
    }
    return context;
}

/* The driver will not clone a graph that allocates, or has a conditional node. */
void understudy_keep_blueprint(struct exec *exec)
{
    struct context *context = settings.mode == MODE_PAUSED ? only_context(&exec->survey) : NULL;
    if (!context)
        return;
    AUTO(context_leave) struct context_visit visit = context_enter(context);
    CUgraph blueprint;
    if (visit.is_inside && !driver.cuGraphClone(&blueprint, exec->source))
        exec->understudy = (struct understudy){ .blueprint = blueprint, .context = context };
}

static CUgraphExec make(struct exec *exec)
{
    struct understudy *understudy = &exec->understudy;
    cuuint64_t flags;
    if (driver.cuGraphExecGetFlags(exec->handle, &flags) ||
        driver.cuEventCreate(&understudy->last_replay, CU_EVENT_DISABLE_TIMING))
        return NULL;
    CUgraphExec handle = graphs_instantiate(understudy->blueprint, flags, understudy->context);
    if (!handle)
        driver.cuEventDestroy(understudy->last_replay);
    return handle;
}

/* The wait puts its next replay after the exec's last, and comes first so that a capture sees no call of ours. */
static void switch_on(struct exec *exec)
{
    struct understudy *understudy = &exec->understudy;
    struct context *context = understudy->context;
    AUTO(context_leave) struct context_visit visit = context_enter(context);
    if (!visit.is_inside || quiet_begin(&context->quiet, context->handle, NULL)) {
        /* A kernel may be waiting for this very graph, and would then hold up each replay. A capture costs no wait. */
        understudy->is_outdated = !streams_are_capturing();
        return;
    }
    quiet_end(&context->quiet);
    if (!understudy->handle)
        understudy->handle = make(exec);
    understudy->is_on = understudy->handle;
    understudy->is_outdated = !understudy->handle;
}

struct exec *understudy_step_in(struct exec *exec, const struct context *stream_context)
{
    struct understudy *understudy = &exec->understudy;
    /* One that has held twins itself has no speed left to keep. */
    understudy->is_outdated |= exec->twin_count || stream_context != understudy->context;
    if (understudy->is_outdated || !settings_instrument())
        return NULL;
    if (!understudy->is_on)
        switch_on(exec);
    return understudy->is_on ? execs_find(understudy->handle) : NULL;
}

bool understudy_hand_over(const struct exec *exec, CUstream stream)
{
    const struct understudy *understudy = &exec->understudy;
    return understudy->is_on && !understudy->context->is_destroyed && stream_is_live(stream) &&
           !driver.cuStreamWaitEvent(stream, understudy->last_replay, 0);
}

void understudy_note_replay(const struct exec *exec, CUstream stream)
{
    driver.cuEventRecord(exec->understudy.last_replay, stream);
}

void understudy_step_out(struct exec *exec)
{
    exec->understudy.is_on = false;
}

static void dismiss(struct understudy *understudy)
{
    if (!understudy->handle)
        return;
    execs_discard(understudy->handle);
    driver.cuGraphExecDestroy(atomic_exchange(&understudy->handle, NULL));
    driver.cuEventDestroy(understudy->last_replay);
    understudy->is_on = false;
}

void understudy_release(struct exec *exec)
{
    struct understudy *understudy = &exec->understudy;
    if (!understudy->blueprint || understudy->context->is_destroyed)
        return;
    dismiss(understudy);
    driver.cuGraphDestroy(TAKE(understudy->blueprint));
}

static bool has_understudy(struct exec *exec, const void *context)
{
    return exec->understudy.context == context && exec->understudy.handle;
}

static bool lock_for_dismissal(struct exec *exec, const void *context)
{
    return has_understudy(exec, context) && pthread_mutex_trylock(&exec->lock) == 0;
}

bool understudies_remain(const struct context *context)
{
    return !context->is_destroyed && execs_search(has_understudy, context);
}

void understudies_dismiss(const struct context *context)
{
    for (struct exec *exec; (exec = execs_search(lock_for_dismissal, context)); exec_unlock(exec))
        dismiss(&exec->understudy);
}
