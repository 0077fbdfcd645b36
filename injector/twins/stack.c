/* The driver would raise the limit itself for a declared stack, but would wait for running kernels as it did. */
#include "injector/twins/stack.h"

#include <errno.h>

#include "common/macros.h"

enum {
    /* So that one raise serves later twins too. */
    RAISE_UNIT_BYTES = 256,
};

size_t stack_limit_as_seen(const struct context *context, size_t limit)
{
    return limit == context->stack_limit ? context->program_stack_limit : limit;
}

static size_t program_limit_for(const struct context *context, size_t limit, uint32_t declared_bytes)
{
    return MAX(stack_limit_as_seen(context, limit), declared_bytes == CUBIN_UNKNOWN_STACK ? 0 : declared_bytes);
}

int stack_make_room(struct context *context, uint32_t declared_bytes, const struct rewrite_result *twin,
                    uint32_t *depth_bytes, struct failure *why)
{
    size_t limit;
    if (!twin->probe_stack_bytes)
        return 0;
    CUresult result = driver.cuCtxGetLimit(&limit, CU_LIMIT_STACK_SIZE);
    /* After a fault, the driver will refuse the launch too. */
    if (driver_check(result, "read the stack's limit", why))
        return driver_error_is_fault(result) ? 0 : -EBUSY;
    size_t program_limit = program_limit_for(context, limit, declared_bytes);
    bool is_dynamic = twin->has_dynamic_stack || declared_bytes == CUBIN_UNKNOWN_STACK;
    *depth_bytes = ALIGN_UP(is_dynamic ? program_limit : declared_bytes, sizeof(uint64_t)) + twin->probe_stack_bytes;
    if (*depth_bytes <= limit)
        return 0;
    if (quiet_begin(&context->quiet, context->handle, why))
        return -EBUSY;
    limit = ALIGN_UP(program_limit, sizeof(uint64_t)) + ALIGN_UP(twin->probe_stack_bytes, RAISE_UNIT_BYTES);
    result = driver.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, limit) ?: driver.cuCtxGetLimit(&limit, CU_LIMIT_STACK_SIZE);
    if (!result) {
        context->program_stack_limit = program_limit;
        context->stack_limit = limit;
    }
    quiet_end(&context->quiet);
    return driver_check(result, "make room on the stack for its probes", why) ? -EBUSY : 0;
}

void stack_restore_limit(struct context *context)
{
    size_t limit;
    if (!context->stack_limit || driver.cuCtxGetLimit(&limit, CU_LIMIT_STACK_SIZE))
        return;
    if (limit != context->stack_limit || !driver.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, context->program_stack_limit))
        context->stack_limit = 0;
}
