/* Turns an instruction word into its mnemonic, registers, control flow and memory access. */
#pragma once

#include <stdbool.h>

#include "common/memory_kinds.h"
#include "sass/arch.h"
#include "sass/word.h"

enum sass_file {
    SASS_FILE_REGISTER,
    SASS_FILE_UNIFORM,
    SASS_FILE_PREDICATE,
    SASS_FILE_UNIFORM_PREDICATE,
    SASS_FILE_BARRIER,    /* Convergence barriers, B0 to B15. */
    SASS_FILE_SCOREBOARD, /* As DEPBAR names it. */
};

/* Registers that an instruction names. RZ, URZ, PT and UPT are not listed; a guard other than those is. */
struct sass_operand {
    enum sass_file file;
    uint8_t first;
    uint8_t count; /* Consecutive registers touched. Where that is uncertain, the most it can be. */
    bool written;
    struct sass_field field; /* Where `first` is encoded. Width 0 if it is implied, as PR is in P2R and R2P. */
    bool complemented;       /* The field holds `~first`, as for the predicate that enables an LDG. */
};

enum sass_flow {
    SASS_FLOW_NEXT,
    SASS_FLOW_BRANCH,          /* BRA, to `target`. */
    SASS_FLOW_INDIRECT_BRANCH, /* BRX, BRXU: to a register's value plus `target`. */
    SASS_FLOW_CALL,            /* CALL.REL, to `target`. */
    SASS_FLOW_INDIRECT_CALL,   /* CALL.REL, to a register's value plus `target`. */
    SASS_FLOW_ABSOLUTE_CALL,   /* CALL.ABS: out of this section. */
    SASS_FLOW_RETURN,          /* RET. Only RET.REL has a `target`. */
    SASS_FLOW_EXIT,            /* EXIT, KILL */
    SASS_FLOW_TRAP,            /* BPT */
    SASS_FLOW_SYNC, /* Goes on, but lanes may join or leave: BSYNC, WARPSYNC, BAR, BREAK, YIELD, NANOSLEEP. */
    SASS_FLOW_COLLECTIVE_BEGIN, /* WARPSYNC.COLLECTIVE, whose `target` follows its ENDCOLLECTIVE. */
    SASS_FLOW_COLLECTIVE_END,
    SASS_FLOW_UNSUPPORTED, /* JMP, JMX, RTT and the like: where it leads cannot be known. */
};

struct sass_predicate {
    uint8_t index; /* SASS_PT, not negated, means always. */
    bool negated;
    bool uniform;
};

#define SASS_ALWAYS ((struct sass_predicate){ .index = SASS_PT })

static inline bool predicate_is_always(struct sass_predicate predicate)
{
    return predicate.index == SASS_PT && !predicate.negated;
}

/* The compiler pads some code with loads that are guarded by !PT. */
static inline bool predicate_is_never(struct sass_predicate predicate)
{
    return predicate.index == SASS_PT && predicate.negated;
}

static inline bool predicate_equals(struct sass_predicate a, struct sass_predicate b)
{
    return a.index == b.index && a.negated == b.negated && a.uniform == b.uniform;
}

/* The address is `base * scale + uniform + offset`. A shared or local one is then cut to 24 bits. */
struct sass_access {
    enum memory_space space;
    enum memory_kind kind;
    uint8_t width_bytes;
    uint8_t base;      /* May be SASS_RZ. */
    bool base_is_pair; /* Otherwise it is zero-extended. */
    uint8_t scale;
    uint8_t uniform; /* The architecture's `uniform_zero` if there is none. A descriptor is no part of the address. */
    bool uniform_is_pair;
    int32_t offset;
    struct sass_predicate enable; /* Besides the guard: where it is false, the lane touches no memory. */
};

enum sass_memory_use {
    SASS_MEMORY_NONE, /* Reads of constant banks too. */
    SASS_MEMORY_DECODED,
    SASS_MEMORY_UNDECODED, /* It touches memory in a way that `access` cannot describe. */
};

enum sass_trait {
    SASS_TRAIT_SCOREBOARDED = 1 << 0,      /* Reads and writes its registers late, and may set scoreboards. */
    SASS_TRAIT_MATRIX = 1 << 1,            /* *MMA: a fixed latency longer than any one stall. */
    SASS_TRAIT_ASYNC_REGISTERS = 1 << 2,   /* *GMMA: uses its registers until the program waits for the group. */
    SASS_TRAIT_RESIZES_REGISTERS = 1 << 3, /* USETMAXREG */
    SASS_TRAIT_RELOCATED = 1 << 4,         /* The loader fills in part of its word. Only a cfg knows this. */
    SASS_TRAIT_OWN_ADDRESS = 1 << 5,       /* LEPC before sm_90: it has no offset that could make up for a move. */
    SASS_TRAIT_READS_AT_ISSUE = 1 << 6,    /* Scoreboarded, but only for its result. */
};

enum {
    SASS_MAX_OPERANDS = 12,
    SASS_NO_BANK = -1,
};

struct sass_instruction {
    sass_word word;
    uint32_t pc;
    const char *mnemonic; /* Without modifiers, in static storage. */
    struct sass_predicate guard;
    struct sass_predicate condition; /* Of a branch or exit, which is taken only where this holds too. */
    unsigned traits;

    enum sass_flow flow;
    bool conditional; /* Some lanes may go on to the next instruction instead: by its guard, or as in BRA.DIV. */
    bool has_target;  /* It holds an offset from its own place, as BSSY and LEPC do too. */
    int64_t target;   /* That offset as a pc. */

    int constant_bank; /* SASS_NO_BANK unless it reads c[bank][offset]. */
    int32_t constant_offset;

    enum sass_memory_use memory;
    struct sass_access access;

    uint8_t operand_count;
    struct sass_operand operands[SASS_MAX_OPERANDS];
};

/* A relative call by pointer takes its target from a table of the kernel's own subroutines. */
static inline bool sass_calls_out(const struct sass_instruction *instruction)
{
    return instruction->flow == SASS_FLOW_ABSOLUTE_CALL;
}

static inline bool sass_has_result(const struct sass_instruction *instruction)
{
    for (int i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].written)
            return true;
    return false;
}

/* Returns 0, or -EILSEQ for a word that the tables do not cover. */
int sass_decode(const struct sass_arch *arch, sass_word word, uint32_t pc, struct sass_instruction *out);

/*
 * Lists the general and uniform registers that a valid word names, but not as terms of an address, in the listing's
 * order. Unlike `operands`, it has RZ and URZ. Returns how many.
 */
unsigned sass_list_data(const struct sass_arch *arch, sass_word word, struct sass_operand out[SASS_MAX_OPERANDS]);

/* The mnemonic of the words with this SASS_OPCODE, or NULL if there are none. `flow` gets that of the first. */
const char *sass_name_opcode(const struct sass_arch *arch, unsigned opcode, enum sass_flow *flow);

/* The word of an instruction with `has_target`, for standing at `pc` and naming `target`. */
sass_word sass_retarget(const struct sass_arch *arch, sass_word word, uint32_t pc, int64_t target);

/* The word of an instruction with a `constant_bank`, for reading at another offset in it. */
sass_word sass_move_constant(const struct sass_arch *arch, sass_word word, uint32_t offset);
