/*
 * The emitted probe that counts a block. It adds to the launch's slot at once, or, where the block has uniform
 * registers, to those, which every exit then adds to the slot. All counters have 64 bits.
 */
#pragma once

#include "sass/probe.h"

enum {
    COUNTER_MAX_UNIFORM_BLOCKS = 16,
};

struct uniform_counter {
    uint32_t block;
    unsigned warps; /* The first of a pair of uniform registers. */
    unsigned absent_lanes;
};

struct counter_probe {
    struct loan loan;
    const struct twin_frame *frame;
    bool keeps_address; /* Its registers are set at the entry of the kernel or the role, and after a call out. */
    bool keeps_lanes;   /* It has one more, and need not ask each time which lanes are below. */
    bool is_sheltered;  /* No loan or callee takes its registers, so nothing need wait for a read of STRIPE or ONE. */
    unsigned uniform_scratch; /* A pair: the number 1, and a temporary. */
    unsigned uniform_count;
    struct uniform_counter uniform[COUNTER_MAX_UNIFORM_BLOCKS];
};

int counter_probe_reserve(struct counter_probe *probe, struct reservation *reservation, struct failure *why);

/* Moves a probe that spills to the registers that a role leaves of its `registers`, if those are enough. */
void counter_probe_reserve_within(struct counter_probe *probe, struct reservation *role, unsigned registers);

/* Makes the block count in uniform registers. Returns false if too few are left. */
bool counter_probe_take_uniforms(struct counter_probe *probe, struct reservation *reservation, uint32_t block);

/* The index of the instruction at which the block is best counted. */
uint32_t counter_probe_choose_site(const struct cfg *cfg, const struct counting_block *block);

void counter_probe_emit_entry(const struct counter_probe *probe, struct sass_writer *writer);
void counter_probe_emit_count(const struct counter_probe *probe, struct sass_writer *writer, uint32_t block);
void counter_probe_emit_exit(const struct counter_probe *probe, struct sass_writer *writer,
                             const struct sass_instruction *exit);
