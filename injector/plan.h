/* What happens to one launch, direct or of a graph's node: which twin it runs, with which slot, or why none. */
#pragma once

#include "injector/catalogue/functions.h"
#include "injector/launches.h"

/* What the driver needs to know of a kernel to run it. */
struct launch_target {
    CUfunction function;
    void **parameters;
    void **extra;
};

struct plan {
    /* The caller's to fill in. */
    struct function *function;
    bool is_cooperative;
    const struct obstacle *obstacle; /* Optional: one that only the caller knows of. */
    struct launch launch;            /* Its key, its shape, and its place in a graph. */

    bool has_ordinal;  /* It has been numbered among its kernel's launches, for the selection. */
    struct twin *twin; /* NULL for a launch that runs as it is. */
    uint32_t stack_depth_bytes;
    struct twin_argument argument;
    struct buffer parameters;
};

/* Chooses a twin, and loads it if need be, so the caller must not have been admitted to any context yet. */
void plan_prepare(struct plan *plan, CUstream stream);

/* Adds the launch to those pending. Returns true, with what to launch, if that is not the original. */
bool plan_commit(struct plan *plan, struct launch_target original, struct launch_target *out);

/* For a twin that the driver has refused, where it took the original. */
void plan_fall_back(struct plan *plan, CUresult refusal);

/* For a launch that the driver has taken. */
void plan_confirm(const struct plan *plan);

/* For a launch that did not take place. */
void plan_cancel(struct plan *plan);

/* Call once the driver has read the parameters. */
void plan_release(struct plan *plan);
