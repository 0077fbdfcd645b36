/* Before a direct launch, swaps the kernel for its twin. After it, undoes what a failure requires. */
#include "injector/activity.h"
#include "injector/collector.h"
#include "injector/hooks/hooks.h"
#include "injector/hooks/launch_call.h"
#include "injector/recording.h"
#include "injector/settings.h"

/* This thread's launch, from one hook to the other. */
static _Thread_local struct {
    struct launch_call call;
    struct plan plan; /* Without a function unless the launch was admitted. */
    bool is_traced;   /* Otherwise it only shows us its module, for a later attach. */
} current;

static bool prepare(uint32_t correlation_id)
{
    /* The driver launches a CUkernel in its stream's context, which need not be the current one. */
    struct context *context = stream_context(current.call.stream);
    if (!context)
        return false;
    bool is_implicit = current.call.stream == CU_STREAM_LEGACY || current.call.stream == CU_STREAM_PER_THREAD;
    /* Each call to the driver passes through CUPTI, so the usual launch makes no more of them. */
    AUTO(context_leave) struct context_visit visit = is_implicit ? (struct context_visit){ 0 } : context_enter(context);
    current.plan = (struct plan){
        .function = is_implicit || visit.is_inside ? functions_get(context, current.call.original.function) : NULL,
        .is_cooperative = current.call.is_cooperative,
        .launch = { .key = { .correlation_id = correlation_id }, .shape = current.call.shape },
    };
    if (current.plan.function && current.is_traced)
        plan_prepare(&current.plan, current.call.stream);
    return current.plan.function;
}

void hook_before_launch(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    current.plan.function = NULL;
    current.call.original.function = NULL;
    if (!thread_records)
        activity_ignore_call(call->correlationId);
    current.is_traced = thread_records && collector_admits_launch();
    if ((!current.is_traced && settings.mode == MODE_WHOLE) ||
        !launch_call_read(id, call->functionParams, &current.call))
        return;
    /* A captured launch only adds a node to a graph, but it may load a module. */
    modules_watch();
    if (!stream_is_live(current.call.stream))
        return;
    if (current.is_traced)
        launches_wait_for_room(1);
    if (!prepare(call->correlationId))
        return;
    const struct function *function = current.plan.function;
    quiet_admit(&function->key.context->quiet);
    hooks_identify_module(function->module ? NULL : function->module_handle);
    struct launch_target twin;
    if (current.is_traced && plan_commit(&current.plan, current.call.original, &twin))
        launch_call_aim(&current.call, twin);
}

bool call_ran_into_fault(const CUpti_CallbackData *call, struct context *context)
{
    return settings.launches_block && context && driver_error_is_fault(*(const CUresult *)call->functionReturnValue) &&
           !atomic_exchange(&context->has_failed_a_launch, true);
}

/* The program must get the result that its own kernel would have had. CUPTI gives both calls one correlation id. */
static void launch_original_instead(CUresult *result)
{
    CUresult refusal = *result;
    launches_demote(current.plan.launch.key);
    *result = launch_call_repeat(&current.call);
    if (!*result)
        plan_fall_back(&current.plan, refusal);
}

static void conclude(struct plan *plan, const CUpti_CallbackData *call)
{
    if (plan->twin)
        launch_call_aim(&current.call, current.call.original);
    bool took_place = call_succeeded(call) || call_ran_into_fault(call, plan->function->key.context);
    if (plan->twin && !took_place)
        launch_original_instead(call->functionReturnValue);
    if (took_place || call_succeeded(call))
        plan_confirm(plan);
    else
        plan_cancel(plan);
    plan_release(plan);
}

void hook_after_launch(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    struct plan *plan = &current.plan;
    if (!plan->function) {
        if (current.call.original.function && call_succeeded(call) && modules_were_loaded(call->context))
            functions_pair_module(current.call.original.function);
        return;
    }
    hooks_identify_module(NULL);
    if (current.is_traced)
        conclude(plan, call);
    quiet_leave(&plan->function->key.context->quiet);
}

/* The thread is about to wait anyway. Whatever it does next, even if it is killed, its launches have their rows. */
void hook_before_wait(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id, (void)call;
    if (thread_records)
        launches_announce(INT64_MAX);
}
