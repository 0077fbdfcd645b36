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

int stack_make_room(struct context *context, uint32_t declared_bytes, const struct rewrite_result *twin,
                    struct failure *why)
{
    size_t limit;
    if (!twin->probe_stack_bytes || driver.cuCtxGetLimit(&limit, CU_LIMIT_STACK_SIZE))
        return 0;
    declared_bytes = declared_bytes == CUBIN_UNKNOWN_STACK ? 0 : declared_bytes;
    size_t program_limit = MAX(stack_limit_as_seen(context, limit), declared_bytes);
    if ((twin->has_dynamic_stack ? program_limit : declared_bytes) + twin->probe_stack_bytes <= limit)
        return 0;
    if (quiet_begin(&context->quiet, context->handle, why))
        return -EBUSY;
    limit = program_limit + ALIGN_UP(twin->probe_stack_bytes, RAISE_UNIT_BYTES);
    CUresult result =
        driver.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, limit) ?: driver.cuCtxGetLimit(&limit, CU_LIMIT_STACK_SIZE);
    if (!result) {
        context->program_stack_limit = program_limit;
        context->stack_limit = limit;
    }
    quiet_end(&context->quiet);
    return driver_check(result, "make room on the stack for its probes", why) ? -EBUSY : 0;
}
