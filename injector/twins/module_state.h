/* A twin is a module of its own, and would get its own variables. These make it use the original's. */
#pragma once

#include "injector/nvidia.h"
#include "sass/cubin_edit.h"

/* Points the twin's code at the original's `__device__` and `__managed__` variables. */
int module_state_bind_globals(const struct cubin *cubin, CUmodule original, struct cubin_edit *edit,
                              struct failure *why);

/* `__constant__` variables are read by their offset in the module's own bank, so they are copied before each launch. */
struct constant_copy {
    CUdeviceptr from;
    CUdeviceptr to;
    size_t bytes;
    CUdeviceptr bank; /* Where the original's bank starts. With no constants, an address that nothing has. */
};

int module_state_find_constants(const struct cubin *cubin, CUmodule original, CUmodule twin, struct constant_copy *out,
                                struct failure *why);
