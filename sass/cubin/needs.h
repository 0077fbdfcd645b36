/* Decides what of a cubin the driver needs in order to load and launch one kernel. */
#pragma once

#include "sass/cubin/reach.h"

/* Both are lists of pairs of 32-bit words, of which the first is a function's symbol. */
enum {
    SHT_CUDA_CALLGRAPH = SHT_LOPROC + 1,
    SHT_CUDA_PROTOTYPE = SHT_LOPROC + 2,
};

/* The call graph is in parts, each of which starts with the pair of 0 and one of these. */
enum pair_kind {
    PAIR_CALL = -1,          /* The second word is the callee's symbol. */
    PAIR_ADDRESS_TAKEN = -2, /* For these two and the next, it is a prototype's offset among the symbols' names. */
    PAIR_POINTER_CALL = -3,
    PAIR_PROTOTYPE = 0,
    PAIR_REFERENCE = -4, /* It is the symbol of a function whose address the first one uses. */
};

struct function_pair {
    uint32_t symbol;
    uint32_t value;
    int32_t kind;
};

/* Steps through such a section: start `*cursor` at 0 and `*pair` zeroed. The pairs that start parts are included. */
bool function_pair_next(struct bytes section, size_t *cursor, struct function_pair *pair);

static inline bool section_has_function_pairs(const Elf64_Shdr *header)
{
    return header->sh_type == SHT_CUDA_CALLGRAPH || header->sh_type == SHT_CUDA_PROTOTYPE;
}

/* Marks what is needed in `reach`, which has been begun. Returns 0, or -ENOTSUP if that cannot be known. */
int needs_find(struct reach *reach, uint32_t kernel, struct failure *why);
