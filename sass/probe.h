/* What the rewriter asks of a probe. Each kind of probe starts with a `struct probe`, and serves one rewrite. */
#pragma once

#include "sass/counting_blocks.h"
#include "sass/loan.h"

/* In the order that they are reached. No place lies inside a collective region. */
enum probe_place {
    PLACE_ENTRY,  /* Once for each warp, with the first instruction. */
    PLACE_BLOCK,  /* With the first instruction of a counting block; for a collective region, after its last. */
    PLACE_BEFORE, /* With any instruction. */
    PLACE_AFTER,  /* With one that probe_can_follow. Its results are ready after loan_begin. */
};

struct probe_site {
    enum probe_place place;
    const struct sass_instruction *instruction;
    const struct counting_block *block;
    uint32_t index; /* Of the instruction. */
    uint32_t block_index;
};

/* What all the probes of a twin share. */
struct twin_frame {
    const struct cfg *cfg;
    const struct counting_block *blocks;
    uint32_t block_count;
    struct scope scope;
    unsigned kernel_registers; /* A register from here up does not exist, though an operand's `count` may reach it. */
    uint32_t argument_offset;  /* Of the slot_argument in constant bank 0. Not yet known to `reserve`. */
};

struct probe {
    const struct probe_kind *kind;
    const struct twin_frame *frame; /* The rewriter sets this and the next. */
    int32_t carried_offset;
    /* Local memory at the stack pointer plus `carried_offset` that lasts from PLACE_BEFORE to PLACE_AFTER, unless the
     * instruction writes the stack pointer. A multiple of 8. */
    uint32_t carried_bytes;
};

/* Only `wants` and `emit` are needed by all. */
struct probe_kind {
    /* Takes its loans. It is called again, with a fresh reservation, if the twin has to spill. */
    int (*reserve)(struct probe *probe, struct reservation *reservation, struct failure *why);
    /* Calls loan_expose_late_operands for each loan. No code has been moved yet, and it may append subroutines. */
    void (*prepare)(struct probe *probe, struct sass_writer *writer);
    /* It is for the probe to heed the frame's scope. */
    bool (*wants)(const struct probe *probe, const struct probe_site *site);
    void (*emit)(struct probe *probe, struct sass_writer *writer, const struct probe_site *site);
    /* Whether the instruction is left out. The probe must want PLACE_BEFORE there, which it reaches last. */
    bool (*replaces)(const struct probe *probe, const struct probe_site *site);
};

static inline bool probe_can_follow(const struct sass_instruction *instruction)
{
    return instruction->flow == SASS_FLOW_NEXT || instruction->flow == SASS_FLOW_SYNC;
}

static inline bool probe_is_at_exit(const struct probe_site *site)
{
    return site->place == PLACE_BEFORE && site->instruction->flow == SASS_FLOW_EXIT;
}
