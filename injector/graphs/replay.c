/* Plans each kernel node of a replay as a launch of its own, and sets the node to run what the plan says. */
#include "injector/activity.h"
#include "injector/collector.h"
#include "injector/graphs/constants.h"
#include "injector/graphs/graphs.h"
#include "injector/hooks/launch_call.h"
#include "injector/recording.h"

/* This thread's replay, from one hook to the other. */
static _Thread_local struct replay {
    struct exec *locked; /* The program's. */
    struct exec *exec;   /* The one that is launched: that, or its understudy. NULL unless it is traced. */
    bool is_handed_over; /* See understudy_hand_over. */
    CUstream stream;
    struct plan *plans;       /* By kernel_index. One without a function has no launch. */
    struct context *contexts; /* The newest that there was. */
    struct context *stream_context;
} current;

static bool launches_understudy(void)
{
    return current.exec && current.exec != current.locked;
}

static struct node *first_kernel_from(struct node *node)
{
    const struct node *end = survey_end(&current.exec->survey);
    while (node < end && node->type != CU_GRAPH_NODE_TYPE_KERNEL)
        node++;
    return node < end ? node : NULL;
}

#define FOR_EACH_KERNEL(node)                                                                 \
    for (struct node * (node) = first_kernel_from(survey_begin(&current.exec->survey)); node; \
         (node) = first_kernel_from((node) + 1))

static void prepare_node(const struct node *node, uint32_t correlation_id)
{
    static const struct obstacle CHANGED_CONSTANTS = {
        SKIP_MODULE_STATE, { "its graph may change the __constant__ variables that it reads" }
    };
    AUTO(context_leave) struct context_visit visit = context_enter(node->params.context);
    struct function *function = visit.is_inside ? functions_get(node->params.context, node->params.function) : NULL;
    if (!function)
        return;
    struct plan *plan = &current.plans[node->kernel_index];
    *plan = (struct plan){
        .function = function,
        .is_cooperative = node->is_cooperative,
        .obstacle = constants_may_change(current.exec, function, current.stream_context) ? &CHANGED_CONSTANTS : NULL,
        .launch = { .key = { correlation_id, node->id },
                    .graph_launch = current.locked->replay_count,
                    .graph_node = node->kernel_index,
                    .shape = node->params.shape },
    };
    plan_prepare(plan, current.stream);
}

static void commit_node(struct node *node)
{
    struct plan *plan = &current.plans[node->kernel_index];
    struct launch_target twin;
    if (plan->function && plan_commit(plan, node_params_target(&node->params), &twin)) {
        CUresult result = node_params_apply(&node->params, twin, current.exec->handle, node->source);
        if (!result) {
            exec_note_twin(current.exec, node, plan->function);
        } else {
            launches_demote(plan->launch.key);
            plan_fall_back(plan, result);
        }
    }
    plan_release(plan);
    if (!plan->twin)
        exec_restore(current.exec, node, node + 1);
}

static bool is_involved(const struct context *context)
{
    for (uint32_t i = 0; current.exec && i < current.exec->survey.kernel_count; i++)
        if (current.plans[i].launch.context == context)
            return true;
    return context == current.stream_context;
}

/* Always in the list's order, so that two replays cannot hold each other up. */
static void pass_gates(void (*pass)(struct quiet *))
{
    for (struct context *context = current.contexts; context; context = context->next)
        if (is_involved(context))
            pass(&context->quiet);
}

static void prepare_replay(struct exec *exec, uint32_t correlation_id)
{
    bool is_traced =
        thread_records && collector_admits_launch() && current.stream_context && stream_is_live(current.stream);
    current.plans = is_traced ? calloc(exec->survey.kernel_count + 1, sizeof *current.plans) : NULL;
    if (!current.plans) {
        exec_restore(exec, survey_begin(&exec->survey), survey_end(&exec->survey));
        return;
    }
    current.exec = understudy_step_in(exec, current.stream_context) ?: exec;
    launches_wait_for_room(exec->survey.kernel_count);
    FOR_EACH_KERNEL(node)
        if (!node->is_disabled)
            prepare_node(node, correlation_id);
}

void graphs_before_replay(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    cuGraphLaunch_params *arguments = (void *)call->functionParams;
    current = (struct replay){ .stream = stream_as_meant(arguments->hStream,
                                                         id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz) };
    if (!thread_records)
        activity_ignore_call(call->correlationId);
    current.stream_context = stream_context(current.stream);
    struct exec *exec = current.locked = execs_lock(arguments->hGraph);
    if (exec && !exec->is_untraceable)
        prepare_replay(exec, call->correlationId);
    current.contexts = contexts_first();
    pass_gates(quiet_admit);
    if (launches_understudy())
        arguments->hGraph = current.exec->handle;
    else if (exec)
        current.is_handed_over = understudy_hand_over(exec, current.stream);
    if (current.exec)
        FOR_EACH_KERNEL(node)
            commit_node(node);
}

/* The program must get the result that its own kernels would have had. */
static void replay_originals_instead(CUresult *result)
{
    CUresult refusal = *result;
    bool was_changed = launches_understudy();
    FOR_EACH_KERNEL(node)
        if (current.plans[node->kernel_index].twin) {
            was_changed = true;
            launches_demote(current.plans[node->kernel_index].launch.key);
            exec_restore(current.exec, node, node + 1);
        }
    if (launches_understudy())
        current.is_handed_over = understudy_hand_over(current.locked, current.stream);
    if (!was_changed || (*result = driver.cuGraphLaunch(current.locked->handle, current.stream)))
        return;
    struct failure why;
    driver_check(refusal, "launch it with twins", &why);
    exec_give_up(current.locked, why.message);
}

static void conclude_replay(bool took_place)
{
    uint32_t count = current.exec->survey.kernel_count;
    current.locked->replay_count += took_place;
    for (uint32_t i = 0; took_place && i < count; i++)
        if (current.plans[i].function)
            plan_confirm(&current.plans[i]);
    /* Newest first, so that their numbers are free again. */
    for (uint32_t i = count; !took_place && i-- > 0;)
        if (current.plans[i].function)
            plan_cancel(&current.plans[i]);
}

void graphs_after_replay(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    bool took_place = call_succeeded(call) || call_ran_into_fault(call, current.stream_context);
    if (launches_understudy() && took_place)
        understudy_note_replay(current.locked, current.stream);
    if (current.exec && !took_place)
        replay_originals_instead(call->functionReturnValue);
    if (current.is_handed_over && call_succeeded(call))
        understudy_step_out(current.locked);
    /* The plans name an understudy's nodes, so a graph that ran in its place gets its rows from CUPTI's records. */
    if (current.exec)
        conclude_replay(took_place || (!launches_understudy() && call_succeeded(call)));
    pass_gates(quiet_leave);
    free(current.plans);
    exec_unlock(current.locked);
}
