/* Takes a launch through the selection, to its twin and slot, and into the table of pending launches. */
#include "injector/plan.h"

#include "common/clock.h"
#include "injector/settings.h"
#include "injector/timeline/timeline.h"
#include "injector/twins/occupancy.h"
#include "injector/twins/parameters.h"

static enum skip_reason choose_twin(struct plan *plan, struct twin **out, struct failure *why)
{
    struct function *function = plan->function;
    const struct shape *shape = &plan->launch.shape;
    plan->has_ordinal = timeline_selects_launch();
    if (!plan->has_ordinal || !selection_wants_launch(&settings.selection, function->kernel->launch_count++))
        return SKIP_NOT_SELECTED;
    const struct obstacle *obstacle = function->obstacle.reason ? &function->obstacle : plan->obstacle;
    if (obstacle && obstacle->reason) {
        *why = obstacle->why;
        return obstacle->reason;
    }
    if (function->key.context->has_faulted)
        return SKIP(why, SKIP_NO_SLOT, "its context's counters can no longer be read");
    if (settings_collect(COLLECT_ACCESSES) && shape_blocks(shape) > UINT32_MAX)
        return SKIP(why, SKIP_GRID_TOO_LARGE, "a record can name no more than 2^32 blocks");
    /* A cooperative grid may have only some of the SMs. One that polls may wait for a kernel that must fit beside it.
     */
    const struct device *device = function->key.context->device;
    bool keeps_occupancy = plan->is_cooperative || (function->kernel->may_poll && occupancy_is_one_wave(device, shape));
    return twins_get(function, occupancy_register_limit(device, function->code.registers, shape, keeps_occupancy), out,
                     why);
}

static enum skip_reason equip(struct plan *plan, CUstream stream, struct failure *why)
{
    struct launch *launch = &plan->launch;
    struct twin *twin = NULL;
    enum skip_reason reason = choose_twin(plan, &twin, why);
    if (reason)
        return reason;
    const struct constant_copy *copy = &twin->constants;
    if (copy->bytes &&
        driver_check(driver.cuMemcpyDtoDAsync(copy->to, copy->from, copy->bytes, stream), "copy its constants", why))
        return SKIP_MODULE_STATE;
    if (slots_take(launch->context->slots, launch->kernel->block_count, shape_warps(&launch->shape), &launch->slot,
                   why))
        return SKIP_NO_SLOT;
    launch->is_instrumented = true;
    plan->twin = twin;
    return SKIP_NONE;
}

void plan_prepare(struct plan *plan, CUstream stream)
{
    struct launch *launch = &plan->launch;
    launch->kernel = plan->function->kernel;
    launch->context = plan->function->key.context;
    launch->device = launch->context->device;
    launch->range_id = timeline_current_range();
    if (!settings.selection.collectors)
        return;
    struct failure why;
    launch->skip_reason = equip(plan, stream, &why);
    skip_report(launch->skip_reason, launch->kernel->name, why.message);
}

static void fill_argument(struct plan *plan)
{
    const struct context *context = plan->launch.context;
    plan->argument.slot = slots_describe(context->slots, plan->launch.slot);
    plan->argument.slot.user_bank = plan->twin->constants.bank;
    if (context->channel)
        channel_describe(context->channel, &plan->argument);
    plan->argument.launch_tag = plan->launch.tag;
}

bool plan_commit(struct plan *plan, struct launch_target original, struct launch_target *out)
{
    struct launch *launch = &plan->launch;
    launch->queued_ns = clock_epoch_ns();
    /* One that finds no room may still get a row, from CUPTI's record of it. */
    if (!launches_add(launch) && TAKE(plan->twin))
        slots_return(launch->context->slots, launch->slot);
    if (!plan->twin)
        return false;
    fill_argument(plan);
    struct bytes argument = { (const uint8_t *)&plan->argument,
                              launch->context->channel ? sizeof plan->argument : sizeof plan->argument.slot };
    *out = (struct launch_target){ .function = plan->twin->function };
    if (parameters_extend(original, &plan->function->code, plan->twin->rewrite.argument.offset, argument,
                          &plan->parameters, out))
        return true;
    plan->twin = NULL;
    launches_demote(launch->key);
    skip_report(SKIP_LAUNCH_FAILED, launch->kernel->name, "its parameters do not match its code");
    return false;
}

void plan_fall_back(struct plan *plan, CUresult refusal)
{
    struct failure why;
    driver_check(refusal, "launch its twin", &why);
    twins_reject(TAKE(plan->twin), refusal);
    skip_report(SKIP_LAUNCH_FAILED, plan->launch.kernel->name, why.message);
}

void plan_confirm(const struct plan *plan)
{
    launches_confirm(plan->launch.key);
}

void plan_cancel(struct plan *plan)
{
    if (plan->has_ordinal)
        plan->function->kernel->launch_count--;
    launches_cancel(plan->launch.key);
}

void plan_release(struct plan *plan)
{
    buffer_release(&plan->parameters);
}
