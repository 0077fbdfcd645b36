/* Remembers, on a walk through a kernel's instructions in order, where each register was last written. */
#pragma once

#include "sass/decoder.h"

/* Zeroed, nothing has been written. */
struct last_writes {
    uint32_t after[SASS_FILE_UNIFORM_PREDICATE + 1][SASS_RZ + 1]; /* The index of the next instruction. */
};

static inline void last_writes_note(struct last_writes *writes, const struct sass_instruction *instruction)
{
    for (const struct sass_operand *at = instruction->operands; at < instruction->operands + instruction->operand_count;
         at++)
        for (unsigned i = 0; at->written && at->file <= SASS_FILE_UNIFORM_PREDICATE && i < at->count; i++)
            writes->after[at->file][at->first + i] = instruction->pc / SASS_WORD_BYTES + 1;
}

/* These give the index of the first instruction that found there what the next one will. */

static inline uint32_t last_writes_register(const struct last_writes *writes, enum sass_file file, unsigned first,
                                            bool is_pair)
{
    uint32_t low = writes->after[file][first], high = is_pair && first < SASS_RZ ? writes->after[file][first + 1] : 0;
    return low > high ? low : high;
}

static inline uint32_t last_writes_predicate(const struct last_writes *writes, struct sass_predicate predicate)
{
    return writes->after[predicate.uniform ? SASS_FILE_UNIFORM_PREDICATE : SASS_FILE_PREDICATE][predicate.index];
}
