/* Steps that load code, and reach its attributes and variables. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "step.h"
#include "tests/sass/read_file.h"

static struct code {
    CUmodule module;
    CUlibrary library;
} codes[MOST_HANDLES];

static struct code *step_code(const char *step)
{
    return &codes[step_number(step, "code", 0)];
}

static CUresult load(const char *step, bool is_library)
{
    struct buffer image = { 0 };
    struct code *code = step_code(step);
    *code = (struct code){ 0 };
    if (read_file(step_word(step, "file", "first.cubin").text, &image))
        return CUDA_ERROR_FILE_NOT_FOUND;
    CUresult result = is_library ? cuLibraryLoadData(&code->library, image.data, NULL, NULL, 0, NULL, NULL, 0)
                                 : cuModuleLoadData(&code->module, image.data);
    buffer_release(&image);
    return result;
}

CUresult load_module(const char *step)
{
    return load(step, false);
}

CUresult load_library(const char *step)
{
    return load(step, true);
}

CUresult unload(const char *step)
{
    struct code *code = step_code(step);
    return code->library ? cuLibraryUnload(code->library) : cuModuleUnload(code->module);
}

CUfunction step_function(const char *step)
{
    struct code *code = step_code(step);
    struct word name = step_word(step, "kernel", "plain");
    CUfunction function = NULL;
    CUkernel kernel = NULL;
    if (code->library ? cuLibraryGetKernel(&kernel, code->library, name.text)
                      : cuModuleGetFunction(&function, code->module, name.text))
        abort();
    return function ?: (CUfunction)kernel;
}

/* As the runtime does when it is asked about a kernel: the library's module is loaded, and its handle never seen. */
CUresult load_function(const char *step)
{
    CUfunction function;
    return cuKernelGetFunction(&function, (CUkernel)step_function(step)) ?: cuFuncLoad(function);
}

CUresult get_module(const char *step)
{
    return cuLibraryGetModule(&step_code(step)->module, step_code(step)->library);
}

CUresult set_attribute(const char *step)
{
    CUfunction_attribute attribute = step_number(step, "attribute", 0);
    int value = step_number(step, "value", 0);
    return step_code(step)->library ? cuKernelSetAttribute(attribute, value, (CUkernel)step_function(step), 0)
                                    : cuFuncSetAttribute(step_function(step), attribute, value);
}

/* Sets the variable's last int, in stream order. */
CUresult set_constant(const char *step)
{
    static int sources[256];
    int value = step_number(step, "value", 0);
    sources[value] = value;
    CUdeviceptr address;
    size_t size;
    CUstream stream = step_number(step, "per_thread", 0) ? CU_STREAM_PER_THREAD : *step_stream(step);
    return cuModuleGetGlobal(&address, &size, step_code(step)->module, step_word(step, "name", "").text)
               ?: cuMemcpyHtoDAsync(address + size - sizeof value, &sources[value], sizeof value, stream);
}

CUresult print_total(const char *step)
{
    CUdeviceptr address;
    size_t size;
    int total = 0;
    CUresult result = cuModuleGetGlobal(&address, &size, step_code(step)->module, "total")
                          ?: cuMemcpyDtoHAsync(&total, address, size, NULL)
                          ?: cuCtxSynchronize_v2(NULL);
    printf("total %d\n", total);
    return result;
}
