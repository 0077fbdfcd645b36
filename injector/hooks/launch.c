/* Before a launch, swaps the kernel for its twin, or notes why not. After it, undoes what a failure requires. */
#include "common/clock.h"
#include "injector/catalogue/functions.h"
#include "injector/hooks/hooks.h"
#include "injector/hooks/launch_call.h"
#include "injector/launches.h"
#include "injector/settings.h"
#include "injector/twins/occupancy.h"

/* This thread's launch, from one hook to the other. */
static _Thread_local struct interception {
    struct launch_call call;
    struct function *function; /* NULL unless the launch was admitted. */
    struct twin *twin;         /* NULL unless it was swapped. */
    struct twin_argument argument;
    struct buffer parameters;
} current;

/* The driver launches a CUkernel in its stream's context, which need not be the current one. */
static bool enter_context(const struct context *context, CUcontext was_current, CUstreamCaptureMode *mode)
{
    if (context->handle != was_current && driver.cuCtxPushCurrent(context->handle))
        return false;
    *mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver.cuThreadExchangeStreamCaptureMode(mode);
    return true;
}

static void leave_context(const struct context *context, CUcontext was_current, CUstreamCaptureMode mode)
{
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    if (context->handle != was_current)
        driver.cuCtxPopCurrent(&(CUcontext){ NULL });
}

static enum skip_reason choose_twin(struct function *function, struct twin **out, struct failure *why)
{
    const struct launch_call *call = &current.call;
    if (!selection_wants_launch(&settings.selection, function->kernel->launch_count++))
        return SKIP_NOT_SELECTED;
    if (function->obstacle.reason) {
        *why = function->obstacle.why;
        return function->obstacle.reason;
    }
    if (settings_collect(COLLECT_ACCESSES) && shape_blocks(&call->shape) > UINT32_MAX)
        return SKIP(why, SKIP_GRID_TOO_LARGE, "a record can name no more than 2^32 blocks");
    unsigned limit = occupancy_register_limit(function->key.context->device, function->code.registers, &call->shape,
                                              call->is_cooperative);
    return twins_get(function, limit, out, why);
}

static enum skip_reason prepare_twin(struct function *function, struct launch *launch, struct failure *why)
{
    struct twin *twin = NULL;
    enum skip_reason reason = choose_twin(function, &twin, why);
    if (reason)
        return reason;
    const struct constant_copy *copy = &twin->constants;
    if (copy->bytes && driver_check(driver.cuMemcpyDtoDAsync(copy->to, copy->from, copy->bytes, current.call.stream),
                                    "copy its constants", why))
        return SKIP_MODULE_STATE;
    if (slots_take(launch->context->slots, launch->kernel->block_count, shape_warps(&launch->shape), &launch->slot,
                   why))
        return SKIP_NO_SLOT;
    launch->is_instrumented = true;
    current.twin = twin;
    return SKIP_NONE;
}

static bool swap_in_twin(const struct function *function, const struct launch *launch, uint32_t tag)
{
    struct bytes argument = { (const uint8_t *)&current.argument, sizeof current.argument.slot };
    current.argument.slot = slots_describe(launch->context->slots, launch->slot);
    if (launch->context->channel) {
        channel_describe(launch->context->channel, &current.argument);
        current.argument.launch_tag = tag;
        argument.size = sizeof current.argument;
    }
    struct launch_target target = { .function = current.twin->function };
    if (!launch_call_extend(&current.call, &function->code, current.twin->rewrite.argument.offset, argument,
                            &current.parameters, &target))
        return false;
    launch_call_aim(&current.call, target);
    return true;
}

/* A launch that is not added here still gets a row, from CUPTI's record of it. */
static void intercept(struct function *function, uint32_t correlation_id)
{
    struct context *context = function->key.context;
    struct launch launch = {
        .correlation_id = correlation_id,
        .kernel = function->kernel,
        .device = context->device,
        .context = context,
        .shape = current.call.shape,
    };
    struct failure why;
    if (settings.selection.collectors)
        launch.skip_reason = prepare_twin(function, &launch, &why);
    skip_report(launch.skip_reason, launch.kernel->name, why.message);

    quiet_admit(&context->quiet);
    current.function = function;
    launch.queued_ns = clock_epoch_ns();
    uint32_t tag;
    if (!launches_add(&launch, &tag)) {
        if (TAKE(current.twin))
            slots_return(context->slots, launch.slot);
    } else if (current.twin && !swap_in_twin(function, &launch, tag)) {
        current.twin = NULL;
        launches_cancel(correlation_id);
    }
}

void hook_before_launch(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    current = (struct interception){ 0 };
    /* A captured launch only adds a node to a graph. */
    if (!launch_call_read(id, call->functionParams, &current.call) || stream_is_capturing(current.call.stream))
        return;
    struct context *context = stream_context(current.call.stream);
    CUstreamCaptureMode mode;
    if (!context || !enter_context(context, call->context, &mode))
        return;
    struct function *function = functions_get(context, current.call.original.function);
    if (function)
        intercept(function, call->correlationId);
    leave_context(context, call->context, mode);
}

/* The program must get the result that its own kernel would have had. */
static void launch_original_instead(CUresult *result)
{
    struct failure why;
    driver_check(*result, "launch its twin", &why);
    *result = launch_call_repeat(&current.call);
    /* First, because a thread that holds the twins' lock may be waiting for the gate. */
    quiet_leave(&current.function->key.context->quiet);
    if (*result)
        return;
    twins_reject(&current.function->twins, current.twin, &why);
    skip_report(SKIP_LAUNCH_FAILED, current.function->kernel->name, why.message);
}

void hook_after_launch(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    if (!current.function)
        return;
    if (current.twin)
        launch_call_aim(&current.call, current.call.original);
    buffer_release(&current.parameters);
    if (!call_succeeded(call))
        launches_cancel(call->correlationId);
    if (!call_succeeded(call) && current.twin)
        launch_original_instead(call->functionReturnValue);
    else
        quiet_leave(&current.function->key.context->quiet);
}
