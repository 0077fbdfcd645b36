/* The program's CUDA contexts, and what we keep in each. */
#pragma once

#include "injector/catalogue/devices.h"
#include "injector/channel/channel.h"
#include "injector/twins/quiet.h"
#include "injector/twins/slots.h"

/* Never freed, so that launches can outlive it. */
struct context {
    CUcontext handle;
    const struct device *device;
    struct quiet quiet;
    atomic_bool is_destroyed;
    bool has_faulted; /* The collector's. */

    /* Set once, while the context is quiet, before its first twin is loaded. */
    CUstream stream;
    struct slots *_Atomic slots;
    struct channel *_Atomic channel;

    struct context *next;
};

/* Adds the context if it is new. Returns NULL if the driver rejects it, and without memory. */
struct context *contexts_get(CUcontext handle);
struct context *contexts_find(CUcontext handle);

/* The newest context. Its `next` leads to all older ones, destroyed or not. */
struct context *contexts_first(void);

/* Runs under the driver's locks, and makes no CUDA call. */
void contexts_note_destroyed(CUcontext handle);

/* Gives the context what twins need, unless it has that. It must be current and quiet. */
int context_equip(struct context *context, struct failure *why);

/* Frees the host's side of a destroyed context's equipment, once none of its launches is pending. */
void context_strip(struct context *context);
