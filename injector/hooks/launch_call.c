/* Reads and changes the arguments of a launch, in CUPTI's callback before it. */
#include "injector/hooks/launch_call.h"

#include "injector/hooks/legacy.h"

CUstream stream_as_meant(CUstream stream, bool default_is_per_thread)
{
    return stream ?: default_is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

#define CONFIGURED_BY(arguments) \
    .shape = SHAPE_OF(arguments), .shared_bytes = (arguments)->sharedMemBytes, .stream = (arguments)->hStream

static bool read_plain(cuLaunchKernel_params *arguments, struct launch_call *out)
{
    *out = (struct launch_call){
        CONFIGURED_BY(arguments),
        .function_field = &arguments->f,
        .parameters_field = &arguments->kernelParams,
        .extra_field = &arguments->extra,
    };
    return true;
}

static bool read_cooperative(cuLaunchCooperativeKernel_params *arguments, struct launch_call *out)
{
    *out = (struct launch_call){
        CONFIGURED_BY(arguments),
        .is_cooperative = true,
        .function_field = &arguments->f,
        .parameters_field = &arguments->kernelParams,
    };
    return true;
}

static bool read_extended(cuLaunchKernelEx_params *arguments, struct launch_call *out)
{
    const CUlaunchConfig *config = arguments->config;
    if (!config || (config->numAttrs && !config->attrs))
        return false;
    *out = (struct launch_call){
        CONFIGURED_BY(config),
        .config = config,
        .function_field = &arguments->f,
        .parameters_field = &arguments->kernelParams,
        .extra_field = &arguments->extra,
    };
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            out->is_cooperative = config->attrs[i].value.cooperative;
    return true;
}

static bool read_multi_device(cuLaunchCooperativeKernelMultiDevice_params *arguments, struct launch_call *out)
{
    if (arguments->numDevices != 1 || !arguments->launchParamsList)
        return false;
    *out = (struct launch_call){
        CONFIGURED_BY(arguments->launchParamsList),         .is_cooperative = true,
        .only_device = *arguments->launchParamsList,        .function_field = &out->only_device.function,
        .parameters_field = &out->only_device.kernelParams,
    };
    arguments->launchParamsList = &out->only_device;
    return true;
}

/* cuLaunch and cuLaunchGrid have the first of cuLaunchGridAsync's arguments. */
static bool read_legacy(CUpti_CallbackId id, cuLaunchGridAsync_params *arguments, struct launch_call *out)
{
    *out = (struct launch_call){ .shape.grid = { 1, 1, 1 }, .function_field = (CUfunction *)arguments };
    if (id != CUPTI_DRIVER_TRACE_CBID_cuLaunch) {
        out->shape.grid[0] = arguments->grid_width;
        out->shape.grid[1] = arguments->grid_height;
    }
    if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchGridAsync)
        out->stream = arguments->hStream;
    return legacy_read(*out->function_field, &out->shape, &out->original);
}

static bool read_arguments(CUpti_CallbackId id, void *arguments, struct launch_call *out)
{
    switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz:
        return read_plain(arguments, out);
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz:
        return read_extended(arguments, out);
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz:
        return read_cooperative(arguments, out);
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernelMultiDevice:
        return read_multi_device(arguments, out);
    default:
        return read_legacy(id, arguments, out);
    }
}

bool launch_call_read(CUpti_CallbackId id, const void *arguments, struct launch_call *out)
{
    if (!read_arguments(id, (void *)arguments, out))
        return false;
    out->stream = stream_as_meant(out->stream, id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz ||
                                                   id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz ||
                                                   id == CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz);
    if (out->parameters_field)
        out->original = (struct launch_target){ *out->function_field, *out->parameters_field,
                                                out->extra_field ? *out->extra_field : NULL };
    return out->original.function && shape_warps(&out->shape);
}

void launch_call_aim(const struct launch_call *call, struct launch_target target)
{
    *call->function_field = target.function;
    if (call->extra_field)
        *call->extra_field = target.extra;
    if (call->parameters_field)
        *call->parameters_field = target.parameters;
    else if (target.function != call->original.function)
        legacy_copy(call->original.function, target);
}

CUresult launch_call_repeat(const struct launch_call *call)
{
    const struct launch_target *target = &call->original;
    const uint32_t *grid = call->shape.grid, *block = call->shape.block;
    if (!call->parameters_field)
        return driver.cuLaunchGridAsync(target->function, grid[0], grid[1], call->stream);
    if (call->config) {
        CUlaunchConfig config = *call->config;
        config.hStream = call->stream;
        return driver.cuLaunchKernelEx(&config, target->function, target->parameters, target->extra);
    }
    if (call->is_cooperative)
        return driver.cuLaunchCooperativeKernel(target->function, grid[0], grid[1], grid[2], block[0], block[1],
                                                block[2], call->shared_bytes, call->stream, target->parameters);
    return driver.cuLaunchKernel(target->function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                 call->shared_bytes, call->stream, target->parameters, target->extra);
}
