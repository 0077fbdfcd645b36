/* What a kernel's code uses anywhere in it, and so what it leaves for probes. */
#pragma once

#include "sass/cfg.h"

struct usage {
    unsigned register_end;       /* One past the highest register. */
    uint64_t async_registers;    /* Those of R0 to R63 that matrix instructions use in the background. */
    uint64_t uniforms;           /* A bit for each. The last stands for all from UR63 up. */
    unsigned predicates;         /* Likewise. */
    unsigned uniform_predicates; /* Likewise. */
    unsigned traits;             /* Of all its instructions. */
    unsigned quiet_scoreboard;   /* The one that it costs least to share. */
    bool calls_out;
    bool keeps_stack_pointer; /* R1 holds nothing else. */
    bool has_dynamic_stack;   /* It may recurse or use alloca, and so take more stack than it declares. */
};

enum {
    /* The hardware keeps two registers above those that code names. */
    HIDDEN_REGISTERS = 2,
    /* Those that code can name whatever its warp resizes itself to, which is at least 24. */
    UNRESIZED_REGISTERS = 24 - HIDDEN_REGISTERS,
};

/* One past the highest register that a kernel which declares this many can name. */
static inline unsigned usage_register_end(unsigned declared)
{
    return declared > 2 * HIDDEN_REGISTERS ? declared - HIDDEN_REGISTERS : HIDDEN_REGISTERS;
}

struct usage usage_survey(const struct cfg *cfg);

/* The same for some basic blocks, of which `chosen` has a flag for each. The stack is still the whole kernel's. */
struct usage usage_survey_blocks(const struct cfg *cfg, const bool *chosen);

/* Whether a loop reads what other threads write, as one does that waits for another kernel or for the host. */
bool usage_may_poll(const struct cfg *cfg);

/* Which byte of the address of the __constant__ variables the instruction reads from, or -1 for none. */
int usage_user_bank_address_byte(const struct sass_arch *arch, const struct sass_instruction *instruction);

/* Whether the instruction writes R1, or else whether it reads it. */
bool usage_names_stack_pointer(const struct sass_instruction *instruction, bool written);

/* Whether the instruction moves R1 by any number of bytes, as alloca does, which a later one then rounds down. */
bool usage_misaligns_stack(const struct cfg *cfg, const struct sass_instruction *instruction);

/* The bits from `first` to `first + count - 1`, as far as 64 reach. */
static inline uint64_t bit_range(unsigned first, unsigned count)
{
    if (first >= 64)
        return 0;
    return (count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1) << first;
}
