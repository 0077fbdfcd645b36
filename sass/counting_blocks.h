/* Runs of instructions that a warp always executes with the same lanes, so that one counter serves each. */
#pragma once

#include "sass/cfg.h"
#include "sass/scope.h"

struct counting_block {
    uint32_t first; /* Index of its first instruction. */
    uint32_t length;
    uint32_t basic_first; /* Likewise of the basic block that it lies in. */
    uint32_t loop_depth;
    bool is_selected;            /* It lies in the scope, or, if it is collective, starts there. */
    bool is_collective;          /* It is the inside of a collective region, where no probe can stand. */
    bool calls_out;              /* It ends in a call whose callee may lie outside the kernel's own code. */
    uint32_t untraced_accesses;  /* Memory instructions that the access probe does not see... */
    const char *untraced_opcode; /* ...and the last of them. */
};

/* Cuts each basic block where lanes can join or leave, and at the ends of the scope. The caller frees `*out`. Returns 0
 * or -ENOMEM. */
int counting_blocks_find(const struct cfg *cfg, const struct scope *scope, struct counting_block **out,
                         uint32_t *count);
