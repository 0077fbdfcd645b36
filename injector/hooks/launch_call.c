/* Reads and changes the arguments of a launch, in CUPTI's callback before it. */
#include "injector/hooks/launch_call.h"

#include <string.h>

#define SHAPE_OF(arguments)                                                                   \
    ((struct shape){ { (arguments)->gridDimX, (arguments)->gridDimY, (arguments)->gridDimZ }, \
                     { (arguments)->blockDimX, (arguments)->blockDimY, (arguments)->blockDimZ } })

/* Parameters passed as one block, through `extra`. */
struct packed_parameters {
    void *extra[5];
    size_t size;
    uint8_t bytes[];
};

CUstream stream_as_meant(CUstream stream, bool default_is_per_thread)
{
    return stream ?: default_is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

static bool read_plain(const cuLaunchKernel_params *arguments, struct launch_call *out)
{
    out->kind = CALL_PLAIN;
    out->shape = SHAPE_OF(arguments);
    out->stream = arguments->hStream;
    out->original = (struct launch_target){ arguments->f, arguments->kernelParams, arguments->extra };
    return true;
}

static bool read_cooperative(const cuLaunchCooperativeKernel_params *arguments, struct launch_call *out)
{
    out->kind = CALL_COOPERATIVE;
    out->shape = SHAPE_OF(arguments);
    out->stream = arguments->hStream;
    out->is_cooperative = true;
    out->original = (struct launch_target){ arguments->f, arguments->kernelParams, NULL };
    return true;
}

static bool read_extended(const cuLaunchKernelEx_params *arguments, struct launch_call *out)
{
    const CUlaunchConfig *config = arguments->config;
    if (!config || (config->numAttrs && !config->attrs))
        return false;
    out->kind = CALL_EXTENDED;
    out->shape = SHAPE_OF(config);
    out->stream = config->hStream;
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            out->is_cooperative = config->attrs[i].value.cooperative;
    out->original = (struct launch_target){ arguments->f, arguments->kernelParams, arguments->extra };
    return true;
}

bool launch_call_read(CUpti_CallbackId id, const void *arguments, struct launch_call *out)
{
    *out = (struct launch_call){ .arguments = (void *)arguments };
    bool is_per_thread = id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz ||
                         id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz ||
                         id == CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz;
    bool is_sound;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel || id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz)
        is_sound = read_plain(arguments, out);
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx || id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz)
        is_sound = read_extended(arguments, out);
    else
        is_sound = read_cooperative(arguments, out);
    out->stream = stream_as_meant(out->stream, is_per_thread);
    return is_sound && out->original.function && shape_warps(&out->shape);
}

static bool extend_pointers(void **parameters, uint32_t count, struct bytes argument, struct buffer *storage,
                            struct launch_target *out)
{
    out->parameters = (void **)buffer_reserve(storage, (count + 1) * sizeof *parameters);
    if (!out->parameters || (count && !parameters))
        return false;
    for (uint32_t i = 0; i < count; i++)
        out->parameters[i] = parameters[i];
    out->parameters[count] = (void *)argument.data;
    return true;
}

static bool read_extra(void **extra, struct bytes *out)
{
    *out = (struct bytes){ 0 };
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            out->data = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1])
            out->size = *(const size_t *)extra[1];
        else
            return false;
    }
    return out->data || !out->size;
}

static bool extend_block(void **extra, uint32_t argument_offset, struct bytes argument, struct buffer *storage,
                         struct launch_target *out)
{
    struct bytes original;
    size_t size = argument_offset + argument.size;
    struct packed_parameters *packed = (void *)buffer_reserve(storage, sizeof *packed + size);
    if (!packed || !read_extra(extra, &original))
        return false;
    *packed = (struct packed_parameters){
        .extra = { CU_LAUNCH_PARAM_BUFFER_POINTER, packed->bytes, CU_LAUNCH_PARAM_BUFFER_SIZE, &packed->size },
        .size = size,
    };
    memset(packed->bytes, 0, argument_offset);
    if (original.size)
        memcpy(packed->bytes, original.data, MIN(original.size, argument_offset));
    memcpy(packed->bytes + argument_offset, argument.data, argument.size);
    out->extra = packed->extra;
    return true;
}

bool launch_call_extend(const struct launch_call *call, const struct cubin_function *kernel, uint32_t argument_offset,
                        struct bytes argument, struct buffer *storage, struct launch_target *out)
{
    const struct launch_target *original = &call->original;
    if (!original->extra)
        return extend_pointers(original->parameters, kernel->parameter_count, argument, storage, out);
    return !original->parameters && extend_block(original->extra, argument_offset, argument, storage, out);
}

void launch_call_aim(const struct launch_call *call, struct launch_target target)
{
    if (call->kind == CALL_PLAIN) {
        cuLaunchKernel_params *arguments = call->arguments;
        arguments->f = target.function;
        arguments->kernelParams = target.parameters;
        arguments->extra = target.extra;
    } else if (call->kind == CALL_EXTENDED) {
        cuLaunchKernelEx_params *arguments = call->arguments;
        arguments->f = target.function;
        arguments->kernelParams = target.parameters;
        arguments->extra = target.extra;
    } else {
        cuLaunchCooperativeKernel_params *arguments = call->arguments;
        arguments->f = target.function;
        arguments->kernelParams = target.parameters;
    }
}

CUresult launch_call_repeat(const struct launch_call *call)
{
    const struct launch_target *target = &call->original;
    const uint32_t *grid = call->shape.grid, *block = call->shape.block;
    if (call->kind == CALL_PLAIN)
        return driver.cuLaunchKernel(target->function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                     ((cuLaunchKernel_params *)call->arguments)->sharedMemBytes, call->stream,
                                     target->parameters, target->extra);
    if (call->kind == CALL_COOPERATIVE)
        return driver.cuLaunchCooperativeKernel(
            target->function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
            ((cuLaunchCooperativeKernel_params *)call->arguments)->sharedMemBytes, call->stream, target->parameters);
    CUlaunchConfig config = *((cuLaunchKernelEx_params *)call->arguments)->config;
    config.hStream = call->stream;
    return driver.cuLaunchKernelEx(&config, target->function, target->parameters, target->extra);
}
