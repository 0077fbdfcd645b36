/* The instructions that the rewriter emits. Each architecture gives their words and where the operands go. */
#pragma once

#include <stdbool.h>

#include "sass/word.h"

/* The comments give the operands in order. d is written; U marks a uniform register, p a predicate. */
enum sass_op {
    OP_NOP,
    OP_BRANCH,                /* The writer fills in the target of these three. */
    OP_CALL,                  /* Leaves the return address to the caller. */
    OP_RETURN,                /* a: a pair that holds the pc to return to. */
    OP_MOVE,                  /* d, a */
    OP_MOVE_VALUE,            /* d, value */
    OP_MOVE_FROM_UNIFORM,     /* d, Ua */
    OP_MOVE_TO_UNIFORM,       /* Ud, a */
    OP_READ_LANES_BELOW,      /* d */
    OP_READ_SM,               /* d */
    OP_LOAD_CONSTANT,         /* d, offset in bank 0 */
    OP_LOAD_CONSTANT_PAIR,    /* d, offset in bank 0 */
    OP_LOAD_LOCAL,            /* d, offset from the stack pointer */
    OP_LOAD_LOCAL_PAIR,       /* d, offset from the stack pointer */
    OP_STORE_LOCAL_PAIR,      /* a, offset from the stack pointer */
    OP_ADD_TO_GLOBAL,         /* address pair, offset, value pair */
    OP_SAVE_PREDICATES,       /* d */
    OP_RESTORE_PREDICATES,    /* a */
    OP_AND,                   /* d, a, b */
    OP_AND_VALUE,             /* d, a, value */
    OP_MULTIPLY_VALUE,        /* d, a, value */
    OP_MULTIPLY_ADD_WIDE,     /* d pair, a, b, c pair */
    OP_ADD_VALUE,             /* d, a, value: leaves the carry in P0 */
    OP_ADD_VALUE_AND_CARRY,   /* d, a, value */
    OP_ADD_UNIFORM,           /* d, a, Ub: leaves the carry in P0 */
    OP_ADD_UNIFORM_AND_CARRY, /* d, a, Ub */
    OP_COUNT_ZEROS,           /* d, a */
    OP_TEST_AND,              /* pd, a, b: (a & b) != 0 */
    OP_TEST_OR_AND,           /* pd, a, b, c: ((a | b) & c) != 0 */
    OP_TEST_ALL_ONES_OR,      /* pd, a, p: a == ~0 || p */
    OP_ONES_UNLESS,           /* d, p: p ? 0 : ~0 */
    OP_ACTIVE_LANES,          /* d */
    OP_ANY_LANE,              /* pd, p, whether p is negated */
    OP_FROM_UNIFORM_FLAG,     /* pd, Up */
    OP_TO_UNIFORM_FLAG,       /* Upd, p: whether it holds in any lane */
    OP_UNIFORM_ACTIVE_LANES,  /* Ud */
    OP_UNIFORM_MOVE_VALUE,    /* Ud, value */
    OP_UNIFORM_COUNT_ZEROS,   /* Ud, Ua */
    OP_UNIFORM_ADD_WIDE,      /* Ud pair, Ua, Uc pair */
    OP_READ_SPECIAL,          /* d, an enum sass_special */
    OP_MULTIPLY_ADD,          /* d, a, b, c */
    OP_SUBTRACT,              /* d, a, b */
    OP_TEST_BELOW,            /* pd, a, b: a < b, unsigned */
    OP_COPY_PREDICATE,        /* pd, p, whether p is negated */
    OP_LANES_WHERE,           /* d, p, whether p is negated */
    OP_LOGIC,                 /* d, a, b, c, an expression in enum sass_logic */
    OP_LOGIC_VALUE,           /* d, a, value, c, likewise */
    OP_TEST_LOGIC,            /* pd, a, b, c, likewise: whether it is not 0 */
    OP_TEST_LOGIC_VALUE,      /* pd, a, value, c, likewise */
    OP_SHIFT_UP,              /* d, a, bits */
    OP_SHIFT_DOWN,            /* d, a, bits */
    OP_SHIFT_DOWN_BY_VALUE,   /* d, a, value */
    OP_SUBTRACT_FROM_VALUE,   /* d, a, value: value - a */
    OP_LEAST,                 /* d, a, b: unsigned */
    OP_COUNT_ONES,            /* d, a */
    OP_MATCH,                 /* d, a: the lanes that have the same */
    OP_MATCH_PAIR,            /* d, a pair */
    OP_FROM_LANE_ZERO,        /* d, a */
    OP_TEST_SHARED,           /* pd, a pair: whether that generic address is in shared memory, or in the cluster's */
    OP_TEST_LOCAL,            /* pd, a pair */
    OP_STORE_LOCAL,           /* a, offset from the stack pointer */
    OP_TEST_VALUE_AND,        /* pd, a, value, p, whether p is negated: a == value && p */
    OP_HIGHEST_BIT,           /* d, a */
    OP_FROM_LANE,             /* d, a, lane */
    OP_FROM_LANE_BEFORE,      /* d, a: lane 0 gets its own */
    OP_OFFSET,                /* d, a, value: a + value, leaving the predicates alone */
    OP_ADD_SIGN,              /* d, a, b: b - 1 if a is negative, else b */
    OP_COUNT,
};

enum sass_special {
    SASS_SPECIAL_LANE = 0x00,
    SASS_SPECIAL_BLOCK_X = 0x25,
    SASS_SPECIAL_BLOCK_Y = 0x26,
    SASS_SPECIAL_BLOCK_Z = 0x27,
};

enum {
    SASS_OP_OPERANDS = 5,
    SASS_STACK_POINTER = 1,
    /* Cycles after which a result with no scoreboard can be used in any way, unless it is a double or a matrix. */
    SASS_LONGEST_LATENCY = 13,
};

/* A bitwise expression in these is the truth table of that expression in the operands. */
enum sass_logic {
    SASS_A = 0xf0,
    SASS_B = 0xcc,
    SASS_C = 0xaa,
};

enum sass_lateness {
    SASS_ON_TIME,
    SASS_READS_LATE,
    SASS_WRITES_LATE,
};

struct sass_op_form {
    sass_word word;
    struct sass_field operands[SASS_OP_OPERANDS];
    uint8_t stall; /* Enough for the next instruction to use the result, or to wait for it. */
    enum sass_lateness lateness;
};

/* The fields of LDGSTS and LDGMC that made way for Blackwell's wider uniform registers. */
struct sass_transfer_fields {
    struct sass_field copy_width; /* log2 of the registers. */
    struct sass_field copy_base_is_pair;
    struct sass_field multicast_base_is_pair;
    struct sass_field multicast_has_descriptor;
};

struct sass_encodings {
    struct sass_op_form forms[OP_COUNT];
    struct sass_field local_base; /* In LDL and STL. */
    struct sass_field local_offset;
    struct sass_field load_size;       /* In LDC: unsigned and signed bytes, likewise halves, then words and pairs. */
    struct sass_field memory_order;    /* In global and generic accesses... */
    unsigned least_strong_order;       /* ...which from this value up see what other threads write. */
    uint32_t stack_top_offset;         /* In constant bank 0. */
    uint32_t user_bank_address_offset; /* Likewise: the generic address of the bank of __constant__ variables. */
    uint32_t parameters_offset;
    unsigned matrix_latency; /* The longest of any MMA instruction, in cycles. */
    struct sass_transfer_fields transfers;
};
