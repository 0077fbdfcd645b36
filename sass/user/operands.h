/* An instruction's sources and result, as a hook sees them. */
#pragma once

#include "include/gputrace/probe.cuh"
#include "sass/decoder.h"

enum operand_kind {
    OPERAND_ZERO,
    OPERAND_REGISTER,
    OPERAND_UNIFORM,
    OPERAND_IMMEDIATE,
    OPERAND_CONSTANT, /* The instruction's `constant_bank` and `constant_offset`. */
};

struct operand {
    enum operand_kind kind;
    unsigned words; /* 0 if it is not there. */
    uint64_t value; /* The number of its first register, or the immediate. */
};

struct operands {
    struct operand sources[GPUTRACE_SOURCES_];
    unsigned source_count;
    struct operand result;
    unsigned result_predicate; /* SASS_PT if there is none. */
};

struct operands operands_find(const struct sass_arch *arch, const struct sass_instruction *instruction);
