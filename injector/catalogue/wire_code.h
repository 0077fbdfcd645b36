/* A kernel's instructions and blocks as the daemon takes them, so that it needs no decoder. */
#pragma once

#include "proto/gputrace.pb-c.h"
#include "sass/measures.h"

/* Starts zeroed. */
struct wire_code {
    Wire__Code message;
    Wire__BasicBlock *blocks;
    uint32_t *successor_pcs;
    Wire__MemorySite *sites;
};

/* Borrows `machine_code`. Returns 0 or -ENOMEM. */
int wire_code_build(struct wire_code *code, const struct cfg *cfg, struct bytes machine_code,
                    const struct measures *measures);
void wire_code_release(struct wire_code *code);

static inline void wire_code_release_auto(struct wire_code *code)
{
    wire_code_release(code);
}
