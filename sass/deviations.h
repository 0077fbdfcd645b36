/*
 * What the probes share that count only how a run differed from the usual one. None of this code parts the lanes.
 * It uses the loan's predicate, and the registers that it names are counted from the loan's first.
 */
#pragma once

#include "sass/probe.h"

/* Adding takes the registers from DEVIATION_STRIPE up. Those below are the probe's own. */
enum {
    DEVIATION_STRIPE = 2, /* A pair. */
    DEVIATION_AMOUNT = 4, /* A pair, of which the probe sets the low half. */
    DEVIATION_ADDERS = 6, /* All ones in the lanes that add, and else 0. */
    DEVIATION_SPARE,      /* The probe's own again after deviations_begin. */
    DEVIATION_REGISTERS,
};

enum {
    DEVIATION_MOST_EXITS = 4,
};

struct deviations {
    const struct twin_frame *frame;
    const struct loan *loan;
    struct sass_writer *writer;
    uint32_t counters_offset; /* In a stripe. */
    unsigned exit_count;
    uint32_t exits[DEVIATION_MOST_EXITS];
};

/* Returns -ENOTSUP if an instruction cannot name the last of so many counters. */
int deviations_check_room(uint32_t counters_offset, uint64_t counter_count, struct failure *why);

/* Puts in the register `mask` the active lanes in which the kernel's predicate holds. Only a uniform one overwrites the
 * loan's. */
void deviations_vote(const struct deviations *self, unsigned mask, struct sass_predicate predicate);

/* As sass_skip_unless, on the loan's predicate. */
uint32_t deviations_skip_unless(const struct deviations *self);

/* The same, for deviations_land_exits. */
void deviations_exit_unless(struct deviations *self);
void deviations_land_exits(struct deviations *self);

/* Finds the counters, and makes the first active lane the one that adds. */
void deviations_begin(const struct deviations *self);

/* Adds the amount, where that is not 0, to the counter with this index. */
void deviations_add(const struct deviations *self, unsigned counter);
