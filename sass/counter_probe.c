/* Emits the counting code. None of it parts the lanes, so the warp stays on this path until it is through. */
#include "sass/counter_probe.h"

#include <stddef.h>

#include "common/macros.h"
#include "sass/slot.h"
#include "sass/stripe.h"

/* The probe's registers, from the first that it is lent. */
enum {
    STRIPE = 0, /* A pair: the address of this SM's stripe. */
    ONE = 2,    /* A pair. */
    AMOUNT = 4, /* A pair, whose high half is 0 between probes. */
    LANES_BELOW = 6,
};

static int lend(struct counter_probe *probe, struct reservation *reservation, struct failure *why)
{
    struct probe_needs needs = { .registers = LANES_BELOW + probe->keeps_lanes,
                                 .keeps_registers = probe->keeps_address };
    return reservation_lend(reservation, needs, &probe->loan, why);
}

int counter_probe_reserve(struct counter_probe *probe, struct reservation *reservation, struct failure *why)
{
    probe->keeps_lanes = probe->keeps_address = !reservation->spills;
    probe->is_sheltered = probe->keeps_address && !reservation->usage.calls_out;
    probe->uniform_count = 0;
    return lend(probe, reservation, why);
}

void counter_probe_reserve_within(struct counter_probe *probe, struct reservation *role, unsigned registers)
{
    for (int keeps_lanes = true; keeps_lanes >= 0; keeps_lanes--) {
        struct reservation trial = *role;
        struct counter_probe own = { .frame = probe->frame, .keeps_address = true, .keeps_lanes = keeps_lanes };
        if (lend(&own, &trial, NULL) == 0 && trial.registers <= registers) {
            *probe = own;
            return;
        }
    }
}

bool counter_probe_take_uniforms(struct counter_probe *probe, struct reservation *reservation, uint32_t block)
{
    int scratch = probe->uniform_count ? (int)probe->uniform_scratch : reservation_take_uniform_pair(reservation);
    int warps = reservation_take_uniform_pair(reservation);
    int absent_lanes = reservation_take_uniform_pair(reservation);
    if (absent_lanes < 0 || probe->uniform_count == COUNTER_MAX_UNIFORM_BLOCKS)
        return false;
    probe->uniform_scratch = scratch;
    probe->uniform[probe->uniform_count++] = (struct uniform_counter){ block, warps, absent_lanes };
    return true;
}

/* Any instruction of the block sees the same lanes, so the choice is by cost. */
uint32_t counter_probe_choose_site(const struct cfg *cfg, const struct counting_block *block)
{
    uint32_t last = block->first + block->length - 1;
    enum sass_flow end = cfg->instructions[last].flow;
    if (block->is_collective)
        return last;
    /* While the warp would only be waiting for a load, counting is free. */
    uint64_t loading = 0;
    for (uint32_t i = block->first; i <= last; i++) {
        const struct sass_instruction *at = &cfg->instructions[i];
        if (sass_get(at->word, SASS_WAIT_MASK) & loading)
            return i;
        if (at->memory == SASS_MEMORY_DECODED && at->access.space == MEMORY_GLOBAL)
            loading |= 1U << sass_get(at->word, SASS_WRITE_SCOREBOARD);
    }
    /* At the end, the block's own work is under way meanwhile. */
    bool jumps = end == SASS_FLOW_BRANCH || end == SASS_FLOW_EXIT;
    return jumps && block->first ? last : block->first;
}

static uint32_t counter_offset(uint32_t block, size_t field)
{
    return sizeof(struct slot_head) + block * sizeof(struct slot_counter) + field;
}

static void set_constants(struct sass_writer *writer, unsigned r)
{
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, r + ONE, 1);
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, r + ONE + 1, 0);
    SASS_EMIT(writer, OP_MOVE_VALUE, r + AMOUNT + 1, 0);
}

static void find_stripe(const struct counter_probe *probe, struct sass_writer *writer)
{
    unsigned r = probe->loan.first_register;
    if (probe->keeps_lanes)
        SASS_EMIT(writer, OP_READ_LANES_BELOW, r + LANES_BELOW);
    stripe_emit_find(probe->frame, writer, r + STRIPE, r + ONE, probe->loan.predicate);
    set_constants(writer, r);
}

/* Leaves the active lanes in AMOUNT, and the loan's predicate true in all but the first of them. */
static void begin_adding(const struct counter_probe *probe, struct sass_writer *writer)
{
    unsigned r = probe->loan.first_register;
    loan_begin(&probe->loan, writer);
    /* The last probe's addition may still be reading the registers. */
    sass_wait(writer);
    if (!probe->keeps_address)
        find_stripe(probe, writer);
    if (probe->keeps_lanes) {
        SASS_EMIT(writer, OP_ACTIVE_LANES, r + AMOUNT);
        SASS_EMIT(writer, OP_TEST_AND, probe->loan.predicate, r + AMOUNT, r + LANES_BELOW);
        return;
    }
    SASS_EMIT(writer, OP_READ_LANES_BELOW, r + AMOUNT + 1);
    SASS_EMIT(writer, OP_ACTIVE_LANES, r + AMOUNT);
    sass_wait(writer);
    SASS_EMIT(writer, OP_TEST_AND, probe->loan.predicate, r + AMOUNT, r + AMOUNT + 1);
    SASS_EMIT(writer, OP_MOVE_VALUE, r + AMOUNT + 1, 0);
}

static void end_adding(const struct counter_probe *probe, struct sass_writer *writer)
{
    if (!probe->keeps_address)
        sass_wait(writer);
    loan_end(&probe->loan, writer);
}

static void count_in_slot(const struct counter_probe *probe, struct sass_writer *writer, uint32_t block)
{
    unsigned r = probe->loan.first_register, idle = probe->loan.predicate;
    begin_adding(probe, writer);
    SASS_EMIT(writer, OP_ADD_TO_GLOBAL, r + STRIPE, counter_offset(block, offsetof(struct slot_counter, warps)),
              r + ONE);
    sass_guard_last(writer, sass_unless(idle));
    if (probe->is_sheltered)
        sass_patch(writer, sass_here(writer) - SASS_WORD_BYTES, SASS_READ_SCOREBOARD, SASS_NO_SCOREBOARD);
    SASS_EMIT_OVERLAPPED(writer, OP_TEST_ALL_ONES_OR, idle, r + AMOUNT, idle);
    sass_append(writer,
                sass_with_stall(SASS_ENCODE(writer, OP_COUNT_ZEROS, r + AMOUNT, r + AMOUNT), SASS_LONGEST_LATENCY - 2));
    sass_wait(writer);
    SASS_EMIT(writer, OP_ADD_TO_GLOBAL, r + STRIPE, counter_offset(block, offsetof(struct slot_counter, absent_lanes)),
              r + AMOUNT);
    sass_guard_last(writer, sass_unless(idle));
    end_adding(probe, writer);
}

static void count_in_uniforms(const struct counter_probe *probe, struct sass_writer *writer,
                              const struct uniform_counter *counter)
{
    unsigned one = probe->uniform_scratch, lanes = probe->uniform_scratch + 1;
    SASS_EMIT_OVERLAPPED(writer, OP_UNIFORM_ACTIVE_LANES, lanes);
    sass_append(writer, sass_with_stall(SASS_ENCODE(writer, OP_UNIFORM_ADD_WIDE, counter->warps, one, counter->warps),
                                        SASS_LONGEST_LATENCY - 2));
    SASS_EMIT(writer, OP_UNIFORM_COUNT_ZEROS, lanes, lanes);
    SASS_EMIT_OVERLAPPED(writer, OP_UNIFORM_ADD_WIDE, counter->absent_lanes, lanes, counter->absent_lanes);
}

void counter_probe_emit_count(const struct counter_probe *probe, struct sass_writer *writer, uint32_t block)
{
    for (unsigned i = 0; i < probe->uniform_count; i++)
        if (probe->uniform[i].block == block) {
            count_in_uniforms(probe, writer, &probe->uniform[i]);
            return;
        }
    count_in_slot(probe, writer, block);
}

static void clear_uniform_pair(struct sass_writer *writer, unsigned pair)
{
    SASS_EMIT_OVERLAPPED(writer, OP_UNIFORM_MOVE_VALUE, pair, 0);
    SASS_EMIT_OVERLAPPED(writer, OP_UNIFORM_MOVE_VALUE, pair + 1, 0);
}

void counter_probe_emit_entry(const struct counter_probe *probe, struct sass_writer *writer)
{
    for (unsigned i = 0; i < probe->uniform_count; i++) {
        clear_uniform_pair(writer, probe->uniform[i].warps);
        clear_uniform_pair(writer, probe->uniform[i].absent_lanes);
    }
    if (probe->uniform_count)
        SASS_EMIT(writer, OP_UNIFORM_MOVE_VALUE, probe->uniform_scratch, 1);
    if (probe->keeps_address)
        find_stripe(probe, writer);
}

/* While counters are flushed, this is all ones in the lane that adds. */
static unsigned leader_register(const struct counter_probe *probe)
{
    return probe->loan.first_register + (probe->is_sheltered ? LANES_BELOW : ONE);
}

/* The counter is cleared because the warp's other paths, which share it, go on and will flush it again. */
static void flush_pair(const struct counter_probe *probe, struct sass_writer *writer, unsigned pair, uint32_t offset)
{
    unsigned r = probe->loan.first_register, leader = leader_register(probe);
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_FROM_UNIFORM, r + AMOUNT, pair);
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_FROM_UNIFORM, r + AMOUNT + 1, pair + 1);
    clear_uniform_pair(writer, pair);
    SASS_EMIT(writer, OP_TEST_OR_AND, probe->loan.predicate, r + AMOUNT, r + AMOUNT + 1, leader);
    SASS_EMIT(writer, OP_ADD_TO_GLOBAL, r + STRIPE, offset, r + AMOUNT);
    sass_guard_last(writer, sass_when(probe->loan.predicate));
    sass_wait(writer);
}

static void flush_uniforms(const struct counter_probe *probe, struct sass_writer *writer)
{
    begin_adding(probe, writer);
    SASS_EMIT(writer, OP_ONES_UNLESS, leader_register(probe), probe->loan.predicate);
    for (const struct uniform_counter *at = probe->uniform; at < probe->uniform + probe->uniform_count; at++) {
        flush_pair(probe, writer, at->warps, counter_offset(at->block, offsetof(struct slot_counter, warps)));
        flush_pair(probe, writer, at->absent_lanes,
                   counter_offset(at->block, offsetof(struct slot_counter, absent_lanes)));
    }
    if (probe->is_sheltered) {
        SASS_EMIT(writer, OP_READ_LANES_BELOW, probe->loan.first_register + LANES_BELOW);
        SASS_EMIT(writer, OP_MOVE_VALUE, probe->loan.first_register + AMOUNT + 1, 0);
    } else {
        set_constants(writer, probe->loan.first_register);
    }
    end_adding(probe, writer);
}

void counter_probe_emit_exit(const struct counter_probe *probe, struct sass_writer *writer,
                             const struct sass_instruction *exit)
{
    if (exit->guard.index == SASS_PT || exit->guard.uniform || probe->loan.saves_predicates) {
        flush_uniforms(probe, writer);
        return;
    }
    /* All lanes flush if any leaves: a branch on the guard itself would part them. */
    sass_wait_for(writer, sass_get(exit->word, SASS_WAIT_MASK));
    SASS_EMIT(writer, OP_ANY_LANE, probe->loan.predicate, exit->guard.index, exit->guard.negated);
    uint32_t skip = sass_skip_unless(writer, probe->loan.predicate);
    flush_uniforms(probe, writer);
    sass_land(writer, skip);
}
