/* The stack's limit, as the program sees it. Its changes pass the gate, so that none comes in the middle of ours. */
#include "injector/hooks/hooks.h"
#include "injector/twins/stack.h"

static _Thread_local struct context *changing;

void hook_before_limit_change(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    const cuCtxSetLimit_params *arguments = call->functionParams;
    changing = arguments->limit == CU_LIMIT_STACK_SIZE ? contexts_find(call->context) : NULL;
    if (changing)
        quiet_admit(&changing->quiet);
}

void hook_after_limit_change(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    if (!changing)
        return;
    /* The limit is the program's now, even if it is the very one that we had set. */
    if (call_succeeded(call))
        changing->stack_limit = 0;
    quiet_leave(&changing->quiet);
}

void hook_after_limit_read(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    const cuCtxGetLimit_params *arguments = call->functionParams;
    const struct context *context = contexts_find(call->context);
    if (call_succeeded(call) && context && arguments->limit == CU_LIMIT_STACK_SIZE)
        *arguments->pvalue = stack_limit_as_seen(context, *arguments->pvalue);
}
