/* Restores graphs, and then frees each context's leftovers once nothing runs in it. */
#include "injector/attach/sweep.h"

#include "injector/attach/watch.h"
#include "injector/collector.h"
#include "injector/graphs/execs.h"
#include "injector/hooks/hooks.h"
#include "injector/settings.h"
#include "injector/twins/stack.h"

static bool needs_sweep(const struct context *context)
{
    return !context->has_faulted &&
           (leftovers_remain(&context->leftovers) || context->stack_limit || understudies_remain(context));
}

static void sweep_context(struct context *context)
{
    if (context->is_destroyed) {
        leftovers_release(&context->leftovers);
        context->stack_limit = 0;
        return;
    }
    /* Where CUPTI is let go next, the kernels that it was timing get to end first. */
    if (context->has_faulted || (settings.mode == MODE_PAUSED && !needs_sweep(context)))
        return;
    AUTO(context_leave) struct context_visit visit = context_enter(context);
    if (!visit.is_inside || quiet_begin(&context->quiet, context->handle, NULL))
        return;
    understudies_dismiss(context);
    leftovers_unload_twins(&context->leftovers);
    leftovers_free_memory(&context->leftovers);
    stack_restore_limit(context);
    quiet_end(&context->quiet);
}

/* A thread that destroys a context pauses the collector too, so none goes while we are in it. */
static bool sweep_contexts(void)
{
    if (!collector_pause())
        return false;
    bool is_clean = execs_restore_all();
    for (struct context *context = contexts_first(); context && is_clean; context = context->next) {
        sweep_context(context);
        is_clean = !needs_sweep(context);
    }
    collector_resume();
    return is_clean;
}

enum sweep sweep_run(void)
{
    if (streams_are_capturing())
        return SWEEP_NOT_TRIED;
    if (!sweep_contexts())
        return SWEEP_FAILED;
    return settings.mode == MODE_PAUSED || watch_stop() ? SWEEP_DONE : SWEEP_FAILED;
}
