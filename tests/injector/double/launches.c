/* The six calls that launch a kernel: checks them as the driver would, and gathers their parameters. */
#include "launches.h"

#include <stdlib.h>
#include <string.h>

#include "modules.h"
#include "streams.h"

enum {
    MOST_PARAMETER_BYTES = 4352,
    JOB_PARAMETERS = 3,
    REGISTERS_PER_LANE = 512, /* In each of an SM's four partitions. */
    SMS = 132,
};

static bool unpack_extra(void **extra, size_t needed_bytes, uint8_t *out)
{
    const void *bytes = NULL;
    size_t size = 0;
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2)
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            bytes = extra[1];
        else
            size = *(const size_t *)extra[1];
    if (!bytes || size < needed_bytes)
        return false;
    memcpy(out, bytes, size);
    return true;
}

static bool gather_parameters(const struct request *request, struct kernel_run *run)
{
    const struct kernel_code *code = &run->function->code;
    const struct parameter *last = &code->parameters[code->parameter_count - 1];
    uint8_t bytes[MOST_PARAMETER_BYTES] = { 0 };
    if (!request->parameters == !request->extra ||
        (request->extra && !unpack_extra(request->extra, last->offset + last->size, bytes)))
        return false;
    for (uint32_t i = 0; request->parameters && i < code->parameter_count; i++)
        memcpy(bytes + code->parameters[i].offset, request->parameters[i], code->parameters[i].size);
    memcpy(&run->job, bytes, sizeof run->job);
    run->is_twin = code->parameter_count > JOB_PARAMETERS && last->size <= sizeof run->argument;
    if (run->is_twin)
        memcpy(&run->argument, bytes + last->offset, last->size);
    return true;
}

static CUresult check_resources(const struct request *request, const struct kernel_run *run)
{
    uint64_t resident_warps = REGISTERS_PER_LANE / ALIGN_UP(run->function->code.registers, 8) * 4;
    uint64_t resident_blocks = resident_warps / shape_warps_per_block(&run->shape);
    if ((int)run->shared_bytes > function_attribute(run->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES))
        return CUDA_ERROR_INVALID_VALUE;
    if (!resident_blocks || (run->is_twin && (double_quirks & QUIRK_REFUSES_TWINS)))
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    if (request->is_cooperative && shape_blocks(&run->shape) > resident_blocks * SMS)
        return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    return CUDA_SUCCESS;
}

static void run_kernel(const struct work *work)
{
    kernel_execute(&work->kernel);
}

CUresult launch_prepare(const struct request *request, CUcontext context, struct kernel_run *out)
{
    *out = (struct kernel_run){
        .function = kernel_function((CUkernel)request->function, context) ?: request->function,
        .shape = request->shape,
        .shared_bytes = request->shared_bytes,
    };
    if (!function_is_valid(out->function) || out->function->module->context != context)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!shape_warps(&out->shape) || !gather_parameters(request, out))
        return CUDA_ERROR_INVALID_VALUE;
    module_load(out->function->module);
    for (int i = 0; i < CU_FUNC_ATTRIBUTE_MAX; i++)
        out->attributes[i] = function_attribute(out->function, i);
    return check_resources(request, out);
}

CUresult launch_enqueue(CUstream stream, const struct kernel_run *run)
{
    module_show(run->function->module, CUPTI_CBID_RESOURCE_MODULE_PROFILED);
    return stream_enqueue(stream, (struct work){ .run = run_kernel, .kernel = *run });
}

static CUresult launch(struct request request, bool default_is_per_thread)
{
    CUstream stream = stream_resolve(request.stream, default_is_per_thread);
    if (!stream)
        return CUDA_ERROR_INVALID_CONTEXT;
    struct kernel_run run;
    CUresult result = launch_prepare(&request, stream->context, &run) ?: launch_enqueue(stream, &run);
    if (result || !getenv("CUDA_LAUNCH_BLOCKING"))
        return result;
    streams_wait_for_idle(stream->context);
    return stream->context->fault;
}

#define REQUEST(from)                                                                                              \
    .shape = SHAPE_OF(from), .shared_bytes = (from)->sharedMemBytes, .stream = (from)->hStream, .function = in->f, \
    .parameters = in->kernelParams

#define COMMON_PARAMETERS                                                                                        \
    CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared, \
        CUstream stream, void **parameters
#define COMMON_ARGUMENTS f, gx, gy, gz, bx, by, bz, shared, stream, parameters

static bool is_cooperative(const CUlaunchConfig *config)
{
    return config->numAttrs && config->attrs->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && config->attrs->value.cooperative;
}

#define DEFINE_LAUNCHES(suffix, default_is_per_thread)                                                           \
    API(cuLaunchKernel##suffix, (COMMON_PARAMETERS, void **extra), COMMON_ARGUMENTS, extra)                      \
    {                                                                                                            \
        return launch((struct request){ REQUEST(in), .extra = in->extra }, default_is_per_thread);               \
    }                                                                                                            \
    API(cuLaunchCooperativeKernel##suffix, (COMMON_PARAMETERS), COMMON_ARGUMENTS)                                \
    {                                                                                                            \
        return launch((struct request){ REQUEST(in), .is_cooperative = true }, default_is_per_thread);           \
    }                                                                                                            \
    API(cuLaunchKernelEx##suffix, (const CUlaunchConfig *config, CUfunction f, void **parameters, void **extra), \
        config, f, parameters, extra)                                                                            \
    {                                                                                                            \
        struct request request = { REQUEST(in->config), .extra = in->extra };                                    \
        request.is_cooperative = is_cooperative(in->config);                                                     \
        return launch(request, default_is_per_thread);                                                           \
    }

DEFINE_LAUNCHES(, false)
DEFINE_LAUNCHES(_ptsz, true)
