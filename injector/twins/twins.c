/* Loads twins, and keeps their attributes those of the original. */
#include "injector/twins/twins.h"

#include "common/macros.h"
#include "injector/collector.h"
#include "injector/graphs/execs.h"
#include "injector/launches.h"
#include "injector/log.h"
#include "injector/threads.h"
#include "injector/twins/image.h"

static const CUfunction_attribute SETTABLE[TWIN_ATTRIBUTE_COUNT] = {
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
    CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
    CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
    CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
};

/* For each apart, since cuBLAS and cuDNN set one or two before every launch. */
static _Atomic uint64_t attribute_changes[TWIN_ATTRIBUTE_COUNT];

void twins_note_attribute_change(CUfunction_attribute attribute)
{
    for (size_t i = 0; i < LENGTH_OF(SETTABLE); i++)
        if (SETTABLE[i] == attribute)
            attribute_changes[i]++;
}

static CUresult copy_attribute(const struct function *function, struct twin *twin, size_t index)
{
    struct twin_attribute *own = &twin->attributes[index];
    uint64_t version = attribute_changes[index] + 1;
    if (own->version == version)
        return CUDA_SUCCESS;
    int wanted;
    CUresult result = driver.cuFuncGetAttribute(&wanted, SETTABLE[index], function->original);
    if (!result && !own->version)
        result = driver.cuFuncGetAttribute(&own->value, SETTABLE[index], twin->function);
    /* Those fixed by the compiler cannot be set, even to the value that they have. */
    if (!result && wanted != own->value)
        result = driver.cuFuncSetAttribute(twin->function, SETTABLE[index], wanted);
    if (!result)
        *own = (struct twin_attribute){ version, wanted };
    return result;
}

static int copy_attributes(const struct function *function, struct twin *twin, struct failure *why)
{
    CUresult result = CUDA_SUCCESS;
    if (twin->cache_config != function->twins.cache_config)
        result = driver.cuFuncSetCacheConfig(twin->function, twin->cache_config = function->twins.cache_config);
    for (size_t i = 0; i < LENGTH_OF(SETTABLE) && !result; i++)
        result = copy_attribute(function, twin, i);
    return driver_check(result, "give the twin its original's attributes", why);
}

static void unload(struct twin *twin)
{
    if (twin->module)
        driver.cuModuleUnload(TAKE(twin->module));
    twin->function = NULL;
}

static enum skip_reason load_quietly(const struct function *function, struct bytes image, struct twin *twin,
                                     struct failure *why)
{
    if (context_equip(function->key.context, why))
        return SKIP_LOAD_FAILED;
    CUresult result = driver.cuModuleLoadData(&twin->module, image.data)
                          ?: driver.cuModuleGetFunction(&twin->function, twin->module, function->code.name)
                          ?: driver.cuFuncLoad(twin->function);
    if (driver_check(result, "load its twin", why))
        return SKIP_LOAD_FAILED;
    if (function->kernel->may_read_user_constants &&
        module_state_find_constants(function->module->cubin, function->module_handle, twin->module, &twin->constants,
                                    why))
        return SKIP_MODULE_STATE;
    return SKIP_NONE;
}

static enum skip_reason load(const struct function *function, struct bytes image, struct twin *twin,
                             struct failure *why)
{
    struct context *context = function->key.context;
    if (quiet_begin(&context->quiet, context->handle, why))
        return SKIP_CONTEXT_BUSY;
    if (launches_are_running(context))
        collector_settle(SETTLE_ENDED, NULL);
    functions_unload_stale_twins(context);
    if (leftovers_remain(&context->leftovers) && !execs_have_stray_twins())
        leftovers_free_memory(&context->leftovers);
    modules_are_twins = true;
    enum skip_reason reason = load_quietly(function, image, twin, why);
    if (reason)
        unload(twin);
    modules_are_twins = false;
    quiet_end(&context->quiet);
    return reason;
}

static struct twin_pair *pair_for(struct twins *twins, struct twin_order order)
{
    return order.is_lean ? &twins->lean : &twins->full;
}

static struct twin *choose(struct twins *twins, struct twin_order order)
{
    struct twin_pair *pair = pair_for(twins, order);
    return pair->registers_without_spills > order.register_limit ? &pair->spilling : &pair->roomy;
}

static void log_twin(const struct function *function, const struct rewrite_result *rewrite, int64_t took_ns)
{
    LOG("twin of %.300s: tier %s%s, %u registers for %u, made in %.1f ms", function->kernel->name,
        rewrite->uniform_counters ? "uniform and " : "", rewrite->spills ? "spill" : "spare", rewrite->registers,
        function->code.registers, (double)took_ns / NS_PER_MS);
}

static enum skip_reason make(struct function *function, struct twin_order order, struct failure *why)
{
    AUTO(context_leave) struct context_visit visit = context_enter_current();
    if (quiet_check(&function->key.context->quiet, why))
        return SKIP_CONTEXT_BUSY;
    int64_t start_ns = clock_monotonic_ns();
    AUTO(buffer_release) struct buffer image = { 0 };
    struct rewrite_result result = { 0 };
    enum skip_reason reason = twin_image_make(function, order, &image, &result, why);
    if (result.registers_without_spills)
        pair_for(&function->twins, order)->registers_without_spills = result.registers_without_spills;
    struct twin *twin = choose(&function->twins, order);
    twin->rewrite = result;
    twin->is_lean = order.is_lean;
    reason = reason ?: load(function, buffer_bytes(&image), twin, why);
    if (!reason)
        log_twin(function, &result, clock_monotonic_ns() - start_ns);
    if (reason && reason != SKIP_CONTEXT_BUSY) {
        twin->obstacle = (struct obstacle){ reason, *why };
        twin->register_limit = order.register_limit;
    }
    return reason;
}

static enum skip_reason find_or_make(struct function *function, struct twin_order order, struct twin **out,
                                     struct failure *why)
{
    struct twin *twin = choose(&function->twins, order);
    if (twin->obstacle.reason == SKIP_NO_REGISTERS && order.register_limit > twin->register_limit)
        twin->obstacle.reason = SKIP_NONE;
    if (twin->obstacle.reason) {
        *why = twin->obstacle.why;
        return twin->obstacle.reason;
    }
    if (driver_check(twin->refusal, "launch its twin", why))
        return SKIP_LAUNCH_FAILED;
    enum skip_reason reason = twin->function ? SKIP_NONE : make(function, order, why);
    *out = choose(&function->twins, order);
    return reason;
}

enum skip_reason twins_get(struct function *function, struct twin_order order, struct twin **out, struct failure *why)
{
    HOLD(&function->twins.lock);
    enum skip_reason reason = find_or_make(function, order, out, why);
    /* The full twin is slower, and counts the same. */
    struct twin_order full = { .register_limit = order.register_limit };
    if (reason && order.is_lean && choose(&function->twins, full)->function)
        reason = find_or_make(function, full, out, why);
    if (reason)
        return reason;
    /* It may have been made for a launch with more room. */
    if ((*out)->rewrite.registers > MAX(order.register_limit, function->code.registers))
        return SKIP(why, SKIP_NO_REGISTERS, "the probe needs %u registers, and the launch has room for %u",
                    (*out)->rewrite.registers, order.register_limit);
    return copy_attributes(function, *out, why) ? SKIP_LOAD_FAILED : SKIP_NONE;
}

void twins_reject(struct twin *twin, CUresult refusal)
{
    twin->refusal = refusal;
}

void twins_unload(struct twins *twins)
{
    unload(&twins->full.roomy);
    unload(&twins->full.spilling);
    unload(&twins->lean.roomy);
    unload(&twins->lean.spilling);
}

static void retire_pair(struct twin_pair *pair, struct leftovers *leftovers)
{
    const CUmodule modules[] = { pair->roomy.module, pair->spilling.module };
    for (size_t i = 0; i < LENGTH_OF(modules); i++)
        if (modules[i])
            buffer_append(&leftovers->twins, &modules[i], sizeof(CUmodule));
    *pair = (struct twin_pair){ 0 };
}

void twins_retire(struct twins *twins, struct leftovers *leftovers)
{
    retire_pair(&twins->full, leftovers);
    retire_pair(&twins->lean, leftovers);
}
