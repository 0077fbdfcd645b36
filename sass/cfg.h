/* A function's decoded instructions, and the control-flow graph over them. */
#pragma once

#include "sass/cubin.h"
#include "sass/decoder.h"

struct cfg_block {
    uint32_t first; /* Index of its first instruction. */
    uint32_t length;
    uint32_t routine;         /* 0 for the function itself, then its subroutines in order of pc. */
    uint32_t loop_depth;      /* Recursion counts as a loop around the whole routine. */
    uint32_t call_loop_depth; /* `loop_depth` plus that of the deepest call that leads here. */
    uint32_t successor_count;
    const uint32_t *successors; /* Indices of blocks. A call leads both to its callee and to the next block. */
};

struct cfg {
    const struct sass_arch *arch;
    struct sass_instruction *instructions;
    uint32_t instruction_count; /* Without the branch to itself and the NOPs that pad the section. */
    struct cfg_block *blocks;   /* In order of pc; together they cover every instruction. */
    uint32_t block_count;
    uint32_t *edges;
    uint32_t edge_count;
    bool may_recurse;
};

/*
 * A block starts at pc 0, at each subroutine, wherever a branch, call or jump table leads, and at each join: the place
 * after a BSYNC or ENDCOLLECTIVE. It ends after a branch, call, return, exit or trap. Barriers end none.
 * A call by pointer may lead to any subroutine.
 * Returns -EILSEQ for an unknown instruction, and -ENOTSUP where some place that control can reach cannot be known.
 */
int cfg_build(const struct cubin *cubin, const struct cubin_function *function, struct cfg **out, struct failure *why);

/* For code that will lose its syncs, and so has no joins. */
int cfg_build_without_joins(const struct cubin *cubin, const struct cubin_function *function, struct cfg **out,
                            struct failure *why);

/* Whether the edge to block `to` stays in its routine. Users are shown only these, as nvdisasm's are. */
static inline bool cfg_edge_is_local(const struct cfg *cfg, const struct cfg_block *from, uint32_t to)
{
    return from->routine == cfg->blocks[to].routine;
}

/* Whether it enters a routine: another, or its own by recursion. */
bool cfg_edge_is_call(const struct cfg *cfg, const struct cfg_block *from, uint32_t to);

void cfg_free(struct cfg *cfg);
DEFINE_AUTO(struct cfg *, cfg_free)
