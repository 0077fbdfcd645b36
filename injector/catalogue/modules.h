/*
 * The code of every module that the program loads. CUPTI shows a module's cubin once, and without the module's handle,
 * so we copy it, and pair the two by what the same thread does next.
 */
#pragma once

#include <stdatomic.h>

#include "injector/nvidia.h"
#include "sass/cubin.h"

/* It lasts as long as the subscription. `cubin` lasts until the module is unloaded, which no correct program does while
 * it launches from it. */
struct module {
    struct cubin *cubin;
    atomic_bool is_unloaded;
    bool launches_from_device;

    CUcontext context;
    CUmodule handle; /* NULL until it is paired. */
    uint32_t id;     /* Unique only within the context. */
    uint8_t *image;
    size_t image_bytes;
    uint64_t loading_call;
    struct module *next;
};

/* These run under the driver's locks, and make no CUDA call. */
void modules_add(CUcontext context, uint32_t id, struct bytes image);
void modules_remove(CUcontext context, uint32_t id);
void modules_remove_context(CUcontext context);

/* While set, the modules that this thread loads and unloads are twins, and are not listed. */
extern _Thread_local bool modules_are_twins;

/* When this changes, a function whose module was not found may have come to have one, or to be another function. */
uint64_t modules_change_count(void);

/* Call before a driver call that may load a module, and then modules_pair or modules_find. */
void modules_watch(void);

/* Whether this thread has loaded a module into the context since modules_watch. */
bool modules_were_loaded(CUcontext context);

/* Pairs the handle with the module that this thread has loaded since modules_watch, if there is exactly one. */
void modules_pair(CUmodule handle);

/* Pairs the handle with the module that CUPTI shows during a launch from it, which may be older than we are. */
void modules_note_launched(CUcontext context, CUmodule handle, uint32_t id, struct bytes image);

/* Finds the module behind a handle that has a kernel of this name. Returns NULL rather than guess. */
const struct module *modules_find(CUcontext context, CUmodule handle, const char *kernel_name, struct failure *why);

/* Repeats to a new trace what was said of each module as it was loaded. */
void modules_report(void);

/* Between two subscriptions, once no function has one. */
void modules_forget(void);
