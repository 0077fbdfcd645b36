/* Modules, libraries and their kernels. A handle is used again as soon as it is free. */
#pragma once

#include "contexts.h"
#include "image.h"

enum {
    MOST_KERNELS = 8,
};

struct attributes {
    bool is_set[CU_FUNC_ATTRIBUTE_MAX];
    int values[CU_FUNC_ATTRIBUTE_MAX];
};

struct CUfunc_st {
    CUmodule module;
    CUkernel kernel; /* NULL unless it came from one. */
    struct kernel_code code;
    struct attributes attributes;
};

/* The module's own copy of a section. */
struct bank {
    const Elf64_Shdr *section;
    uint8_t *bytes;
};

struct CUmod_st {
    CUcontext context; /* NULL while the handle is free. */
    CUlibrary library;
    uint32_t id; /* 0 until it is loaded, which a library's module puts off. */
    Elf64_Ehdr *image;
    struct bank globals, constants, addresses;
    struct CUfunc_st functions[MOST_KERNELS];
};

struct CUkern_st {
    CUlibrary library;
    struct kernel_code code;
    struct attributes attributes;
};

/* Finds or makes the library's module in the context, without loading it. */
CUmodule module_of_library(CUlibrary library, const Elf64_Ehdr *image, CUcontext context);
CUfunction module_function(CUmodule module, const char *name);

/* Waits for every running kernel, unless the module is loaded already. */
void module_load(CUmodule module);

/* The cubin that the callback sees lasts only as long as the callback. */
void module_show(CUmodule module, CUpti_CallbackId id);

void modules_unload_context(CUcontext context);
void modules_unload_library(CUlibrary library);

bool function_is_valid(CUfunction function);
int function_attribute(CUfunction function, CUfunction_attribute attribute);

/* libraries.c. Returns NULL if the handle is no CUkernel. */
CUfunction kernel_function(CUkernel kernel, CUcontext context);
