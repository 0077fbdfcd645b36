/* Copies a kernel node's parameters, by the driver's account of their sizes. */
#include "injector/graphs/node_params.h"

#include <string.h>
#include <xxhash.h>

#include "injector/twins/parameters.h"

static bool append_value(struct buffer *values, size_t offset, const void *value, size_t size)
{
    if (!value || offset < values->size)
        return false;
    uint8_t *padding = buffer_reserve(values, offset + size - values->size);
    if (!padding)
        return false;
    memset(padding, 0, offset - values->size);
    values->size = offset;
    return buffer_append(values, value, size) == 0;
}

/* `pointers` holds offsets until the values have stopped moving. */
static bool copy_values(struct node_params *copy, CUfunction function, const CUDA_KERNEL_NODE_PARAMS *params)
{
    struct bytes block = { 0 };
    if (params->extra && !parameters_read_extra(params->extra, &block))
        return false;
    copy->values.size = copy->pointers.size = 0;
    size_t count = 0;
    CUresult result;
    for (size_t offset, size; !(result = driver.cuFuncGetParamInfo(function, count, &offset, &size)); count++) {
        const void *value = params->kernelParams          ? params->kernelParams[count]
                            : offset + size <= block.size ? block.data + offset
                                                          : NULL;
        if (!append_value(&copy->values, offset, value, size) || buffer_append(&copy->pointers, &offset, sizeof offset))
            return false;
    }
    for (size_t i = 0; i < count; i++)
        ((uintptr_t *)copy->pointers.data)[i] += (uintptr_t)copy->values.data;
    /* That is how the driver says that there are no more. */
    return result == CUDA_ERROR_INVALID_VALUE;
}

bool node_params_copy(struct node_params *copy, const CUDA_KERNEL_NODE_PARAMS *params)
{
    AUTO(context_leave) struct context_visit visit = context_enter(copy->context);
    CUfunction handle = params->func ?: (CUfunction)params->kern;
    const struct function *function = visit.is_inside ? functions_get(copy->context, handle) : NULL;
    if (!function)
        return false;
    copy->function = function->original;
    copy->shape = SHAPE_OF(params);
    copy->shared_bytes = params->sharedMemBytes;
    return copy_values(copy, function->original, params);
}

bool node_params_read(struct node_params *copy, CUgraphNode node)
{
    CUDA_KERNEL_NODE_PARAMS params = { 0 };
    if (driver.cuGraphKernelNodeGetParams(node, &params) || !params.ctx)
        return false;
    copy->context = contexts_get(params.ctx);
    return copy->context && node_params_copy(copy, &params);
}

void node_params_release(struct node_params *copy)
{
    buffer_release(&copy->values);
    buffer_release(&copy->pointers);
}

struct launch_target node_params_target(const struct node_params *copy)
{
    return (struct launch_target){ .function = copy->function, .parameters = (void **)copy->pointers.data };
}

CUresult node_params_apply(const struct node_params *copy, struct launch_target target, CUgraphExec exec,
                           CUgraphNode node)
{
    const uint32_t *grid = copy->shape.grid, *block = copy->shape.block;
    CUDA_KERNEL_NODE_PARAMS params = {
        target.function,
        grid[0],
        grid[1],
        grid[2],
        block[0],
        block[1],
        block[2],
        copy->shared_bytes,
        .kernelParams = target.parameters,
    };
    CUresult result = driver.cuGraphExecKernelNodeSetParams(exec, node, &params);
    /* The program may have lowered the function's limit since it made the node, which keeps its size. */
    const CUfunction_attribute limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    int allowed;
    if (!result || driver.cuFuncGetAttribute(&allowed, limit, target.function) ||
        (uint32_t)allowed >= copy->shared_bytes ||
        driver.cuFuncSetAttribute(target.function, limit, copy->shared_bytes))
        return result;
    result = driver.cuGraphExecKernelNodeSetParams(exec, node, &params);
    driver.cuFuncSetAttribute(target.function, limit, allowed);
    return result;
}

uint64_t node_params_hash(const struct node_params *copy)
{
    uint64_t seed = XXH3_64bits_withSeed(&copy->shape, sizeof copy->shape, (uintptr_t)copy->function);
    return XXH3_64bits_withSeed(copy->values.data, copy->values.size, seed + copy->shared_bytes);
}
