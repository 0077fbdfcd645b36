/* Libraries, whose code enters a context only when something there needs it. The runtime loads all its code so. */
#include <stdlib.h>
#include <string.h>

#include "common/macros.h"
#include "modules.h"

static struct CUlib_st {
    Elf64_Ehdr *image; /* NULL while the handle is free. */
    struct CUkern_st kernels[MOST_KERNELS];
} libraries[8];

CUfunction kernel_function(CUkernel kernel, CUcontext context)
{
    if ((uintptr_t)kernel - (uintptr_t)libraries >= sizeof libraries || !kernel->library)
        return NULL;
    CUmodule module = module_of_library(kernel->library, kernel->library->image, context);
    CUfunction function = module_function(module, kernel->code.name);
    function->kernel = kernel;
    return function;
}

API(cuLibraryLoadData,
    (CUlibrary * out, const void *image, CUjit_option *jit_names, void **jit_values, unsigned jit_count,
     CUlibraryOption *names, void **values, unsigned count),
    out, image, jit_names, jit_values, jit_count, names, values, count)
{
    for (CUlibrary library = libraries; library < libraries + LENGTH_OF(libraries); library++)
        if (!library->image) {
            library->image = image_copy(in->code);
            *in->library = library;
            return CUDA_SUCCESS;
        }
    return CUDA_ERROR_OUT_OF_MEMORY;
}

API(cuLibraryUnload, (CUlibrary library), library)
{
    modules_unload_library(in->library);
    free(in->library->image);
    *in->library = (struct CUlib_st){ 0 };
    return CUDA_SUCCESS;
}

API(cuLibraryGetModule, (CUmodule * out, CUlibrary library), out, library)
{
    CUresult result = context_check(context_current());
    if (!result)
        module_load(*in->pMod = module_of_library(in->library, in->library->image, context_current()));
    return result;
}

API(cuLibraryGetKernel, (CUkernel * out, CUlibrary library, const char *name), out, library, name)
{
    CUkernel kernel = in->library->kernels;
    while (kernel->library && strcmp(kernel->code.name, in->name) != 0)
        kernel++;
    if (!image_kernel(in->library->image, in->name, &kernel->code))
        return CUDA_ERROR_NOT_FOUND;
    kernel->library = in->library;
    *in->pKernel = kernel;
    return CUDA_SUCCESS;
}

API(cuKernelGetFunction, (CUfunction * out, CUkernel kernel), out, kernel)
{
    CUresult result = context_check(context_current());
    if (result)
        return result;
    *in->pFunc = kernel_function(in->kernel, context_current());
    return *in->pFunc ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

API(cuKernelSetAttribute, (CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device), attribute,
    value, kernel, device)
{
    in->kernel->attributes.is_set[in->attrib] = true;
    in->kernel->attributes.values[in->attrib] = in->val;
    return CUDA_SUCCESS;
}
