/* Finds what of a cubin is in use, by following relocations. */
#pragma once

#include "sass/cubin/index.h"

/* A global variable is reached by itself. Anything else brings its whole section, and the sections that serve that. */
struct reach {
    const struct cubin *cubin;
    bool *symbols;
    bool *sections;
    uint32_t function_pointer; /* A function whose address was met, other than as the target of a call. */
    uint32_t texture;          /* A texture, surface or sampler reference that was met. */

    struct reach_step *steps;
    size_t step_count;
};

/* `reach` starts zeroed, and must be released even if this fails. Returns 0 or -ENOMEM. */
int reach_begin(struct reach *reach, const struct cubin *cubin);
void reach_release(struct reach *reach);

static inline void reach_release_auto(struct reach *reach)
{
    reach_release(reach);
}

/* These mark the thing itself, and all that it leads to. */
void reach_symbol(struct reach *reach, uint32_t symbol);
void reach_section(struct reach *reach, uint32_t section);
