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
    return context->stack_limit && limit == context->stack_limit ? context->program_stack_limit : limit;
}

struct room {
    size_t limit;
    size_t program_limit; /* What the kernel would have without us. */
    uint32_t depth_bytes; /* What its twin needs. */
};

static CUresult measure(const struct context *context, uint32_t declared_bytes, const struct rewrite_result *twin,
                        struct room *room)
{
    CUresult result = driver.cuCtxGetLimit(&room->limit, CU_LIMIT_STACK_SIZE);
    if (result)
        return result;
    bool is_unknown = declared_bytes == CUBIN_UNKNOWN_STACK;
    room->program_limit = MAX(stack_limit_as_seen(context, room->limit), is_unknown ? 0 : declared_bytes);
    size_t kernel_bytes = twin->has_dynamic_stack || is_unknown ? room->program_limit : declared_bytes;
    room->depth_bytes = ALIGN_UP(kernel_bytes, sizeof(uint64_t)) + twin->probe_stack_bytes;
    return CUDA_SUCCESS;
}

static CUresult raise_limit(struct context *context, const struct room *room, const struct rewrite_result *twin)
{
    if (room->depth_bytes <= room->limit)
        return CUDA_SUCCESS;
    size_t limit =
        ALIGN_UP(room->program_limit, sizeof(uint64_t)) + ALIGN_UP(twin->probe_stack_bytes, RAISE_UNIT_BYTES);
    CUresult result =
        driver.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, limit) ?: driver.cuCtxGetLimit(&limit, CU_LIMIT_STACK_SIZE);
    if (!result) {
        context->program_stack_limit = room->program_limit;
        context->stack_limit = limit;
    }
    return result;
}

int stack_make_room(struct context *context, uint32_t declared_bytes, const struct rewrite_result *twin,
                    uint32_t *depth_bytes, struct failure *why)
{
    if (!twin->probe_stack_bytes)
        return 0;
    AUTO(context_leave) struct context_visit visit = context_enter_current();
    struct room room = { 0 };
    CUresult result = measure(context, declared_bytes, twin, &room);
    /* After a fault, the driver will refuse the launch too. */
    if (driver_check(result, "read the stack's limit", why))
        return driver_error_is_fault(result) ? 0 : -EBUSY;
    if (room.depth_bytes > room.limit) {
        if (quiet_begin(&context->quiet, context->handle, why))
            return -EBUSY;
        /* Another thread may have set the limit while we waited. */
        result = measure(context, declared_bytes, twin, &room) ?: raise_limit(context, &room, twin);
        quiet_end(&context->quiet);
    }
    *depth_bytes = room.depth_bytes;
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
