/* Decides where probes go, and builds a trampoline at each such place. */
#include "sass/rewriter.h"

#include <errno.h>
#include <limits.h>
#include <stddef.h>

#include "common/macros.h"
#include "sass/access_probe.h"
#include "sass/counter_probe.h"
#include "sass/relocator.h"
#include "sass/slot.h"

enum {
    MOST_REGISTERS = 255,
    /* A counter's place in its stripe must fit an instruction's offset. */
    MOST_COUNTERS = (1 << 23) / sizeof(struct slot_counter) - 1,
};

static const uint32_t NO_COUNTER = UINT32_MAX;

struct rewriter {
    const struct rewrite_request *request;
    const struct cfg *cfg;
    struct cubin_edit *edit;
    struct rewrite_result *result;
    struct sass_writer writer;
    struct reservation reservation;
    struct counter_probe counter;
    struct loan access_loan;
    uint32_t access_probe_pc;
    uint32_t counters_emitted;
    uint32_t *counter_at; /* For each instruction, the block that is counted there, or NO_COUNTER. */
};

static int reserve_in_tier(struct rewriter *rewriter, bool spills, struct failure *why)
{
    const struct rewrite_request *request = rewriter->request;
    reservation_init(&rewriter->reservation, rewriter->cfg, request->kernel->registers);
    rewriter->reservation.spills = spills;
    rewriter->reservation.borrows_uniforms = request->tier_is_forced && request->tier == TIER_SPILL;
    int err = counter_probe_reserve(&rewriter->counter, &rewriter->reservation, why);
    if (!err && request->access_probe)
        err = reservation_lend(&rewriter->reservation, compiled_probe_needs(request->access_probe),
                               &rewriter->access_loan, why);
    unsigned needed = MAX(loan_register_count(&rewriter->counter.loan), loan_register_count(&rewriter->access_loan));
    rewriter->result->registers = MAX(request->kernel->registers, needed);
    return err;
}

static int reserve_registers(struct rewriter *rewriter, struct failure *why)
{
    const struct rewrite_request *request = rewriter->request;
    struct rewrite_result *result = rewriter->result;
    int err = reserve_in_tier(rewriter, false, why);
    if (err)
        return err;

    bool must_spill = (rewriter->reservation.usage.traits & SASS_TRAIT_RESIZES_REGISTERS) ||
                      result->registers > MOST_REGISTERS || (request->tier_is_forced && request->tier == TIER_SPILL);
    result->registers_without_spills = must_spill ? UINT_MAX : result->registers;
    result->spills = result->registers_without_spills > request->register_limit;
    if (!result->spills)
        return 0;
    err = reserve_in_tier(rewriter, true, why);
    if (!err && result->registers > MAX(request->register_limit, request->kernel->registers))
        return FAIL(why, -ENOSPC, "the probe needs %u registers, and the launch has room for %u", result->registers,
                    request->register_limit);
    return err;
}

/* A block that runs once would pay for its flush more than it saves. */
static void reserve_uniform_counters(struct rewriter *rewriter)
{
    const struct rewrite_request *request = rewriter->request;
    if (!request->tier_is_forced || request->tier == TIER_UNIFORM)
        counter_probe_take_uniforms(&rewriter->counter, &rewriter->reservation, request->blocks, request->block_count,
                                    request->tier_is_forced ? 0 : 1);
    rewriter->result->uniform_counters = rewriter->counter.uniform_count;
}

/* Any instruction of the block sees the same lanes, so the choice is by cost. */
static uint32_t choose_counter_site(const struct cfg *cfg, const struct counting_block *block)
{
    uint32_t last = block->first + block->length - 1;
    enum sass_flow end = cfg->instructions[last].flow;
    if (end == SASS_FLOW_COLLECTIVE_END)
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
    /* A branch that is taken from the trampoline saves the branch back. */
    bool jumps = end == SASS_FLOW_BRANCH || end == SASS_FLOW_EXIT;
    return jumps && block->first ? last : block->first;
}

static int place_counters(struct rewriter *rewriter, struct failure *why)
{
    const struct cfg *cfg = rewriter->cfg;
    rewriter->counter_at = malloc(cfg->instruction_count * sizeof *rewriter->counter_at);
    if (!rewriter->counter_at)
        return FAIL(why, -ENOMEM, "out of memory");
    for (uint32_t i = 0; i < cfg->instruction_count; i++)
        rewriter->counter_at[i] = NO_COUNTER;
    for (uint32_t i = 0; i < rewriter->request->block_count; i++)
        rewriter->counter_at[choose_counter_site(cfg, &rewriter->request->blocks[i])] = i;
    return 0;
}

static bool traces_access(const struct rewriter *rewriter, const struct sass_instruction *instruction)
{
    return rewriter->request->access_probe && access_probe_handles(rewriter->cfg->arch, instruction);
}

static bool flushes(const struct rewriter *rewriter, const struct sass_instruction *instruction)
{
    return instruction->flow == SASS_FLOW_EXIT && rewriter->counter.uniform_count;
}

static void emit_count(struct rewriter *rewriter, uint32_t index)
{
    if (rewriter->counter_at[index] == NO_COUNTER)
        return;
    counter_probe_emit_count(&rewriter->counter, &rewriter->writer, rewriter->counter_at[index]);
    rewriter->counters_emitted++;
}

static void emit_entry(struct rewriter *rewriter)
{
    struct sass_writer *writer = &rewriter->writer;
    if (rewriter->reservation.stack_bytes) {
        SASS_EMIT(writer, OP_LOAD_CONSTANT, SASS_STACK_POINTER, writer->arch->encodings->stack_top_offset);
        sass_wait(writer);
    }
    counter_probe_emit_entry(&rewriter->counter, writer);
}

static void emit_probes(struct rewriter *rewriter, uint32_t index)
{
    const struct sass_instruction *instruction = &rewriter->cfg->instructions[index];
    if (index == 0)
        emit_entry(rewriter);
    emit_count(rewriter, index);
    if (traces_access(rewriter, instruction))
        access_probe_emit(&rewriter->access_loan, rewriter->access_probe_pc, &rewriter->writer, instruction);
    if (flushes(rewriter, instruction))
        counter_probe_emit_exit(&rewriter->counter, &rewriter->writer, instruction);
}

static void instrument_instruction(struct rewriter *rewriter, uint32_t index)
{
    const struct sass_instruction *instruction = &rewriter->cfg->instructions[index];
    bool counted = rewriter->counter_at[index] != NO_COUNTER;
    if (index && !counted && !traces_access(rewriter, instruction) && !flushes(rewriter, instruction))
        return;
    sass_word word = relocator_divert(&rewriter->writer, instruction);
    emit_probes(rewriter, index);
    relocator_move(&rewriter->writer, rewriter->edit, instruction, word);
    relocator_return(&rewriter->writer, instruction);
}

/* Other paths' lanes join in a collective region, so it moves whole, with nothing inside, and is counted after. */
static void instrument_collective(struct rewriter *rewriter, uint32_t first, uint32_t last)
{
    const struct sass_instruction *instructions = rewriter->cfg->instructions;
    struct sass_writer *writer = &rewriter->writer;
    sass_word word = relocator_divert(writer, &instructions[first]);
    emit_probes(rewriter, first);
    relocator_move(writer, rewriter->edit, &instructions[first], word);
    uint32_t begin_pc = sass_here(writer) - SASS_WORD_BYTES;
    for (uint32_t i = first + 1; i <= last; i++)
        relocator_move(writer, rewriter->edit, &instructions[i], sass_read(writer, instructions[i].pc));
    sass_land(writer, begin_pc);
    emit_count(rewriter, last);
    relocator_return(writer, &instructions[last]);
}

/* Returns the index of the region's last instruction, or 0 if it is not a straight run. */
static uint32_t find_collective_end(const struct cfg *cfg, const struct cfg_block *block, uint32_t first)
{
    uint32_t end = block->first + block->length, last = first + 1;
    while (last < end && cfg->instructions[last].flow != SASS_FLOW_COLLECTIVE_END)
        last++;
    return last < end && cfg->instructions[first].target == (int64_t)(last + 1) * SASS_WORD_BYTES ? last : 0;
}

static int instrument_block(struct rewriter *rewriter, const struct cfg_block *block, struct failure *why)
{
    for (uint32_t i = 0; i < block->successor_count; i++)
        if (block->successors[i] == 0)
            return FAIL(why, -ENOTSUP, "it branches to its own entry");
    for (uint32_t i = block->first; i < block->first + block->length; i++) {
        if (rewriter->cfg->instructions[i].flow != SASS_FLOW_COLLECTIVE_BEGIN) {
            instrument_instruction(rewriter, i);
            continue;
        }
        uint32_t last = find_collective_end(rewriter->cfg, block, i);
        if (!last)
            return FAIL(why, -ENOTSUP, "its collective region at %#x branches", i * SASS_WORD_BYTES);
        instrument_collective(rewriter, i, last);
        i = last;
    }
    return 0;
}

/* A pointer to a __constant__ variable must be the original's, since it may be stored, or compared with one that was.
 */
static void share_user_bank(struct rewriter *rewriter)
{
    const struct cfg *cfg = rewriter->cfg;
    const struct sass_encodings *encodings = cfg->arch->encodings;
    uint32_t shared_offset = rewriter->result->argument.bank_offset + offsetof(struct slot_argument, user_bank);
    for (const struct sass_instruction *at = cfg->instructions; at < cfg->instructions + cfg->instruction_count; at++) {
        uint32_t within = at->constant_offset - encodings->user_bank_address_offset;
        if (at->constant_bank == 0 && within < sizeof(uint64_t))
            sass_patch(&rewriter->writer, at->pc, encodings->constant_offset, shared_offset + within);
    }
}

static int write_code(struct rewriter *rewriter, struct failure *why)
{
    const struct rewrite_request *request = rewriter->request;
    struct sass_writer *writer = &rewriter->writer;
    sass_writer_init(writer, rewriter->cfg->arch, request->kernel->code, rewriter->reservation.usage.quiet_scoreboard);
    share_user_bank(rewriter);
    loan_expose_late_operands(&rewriter->counter.loan, rewriter->cfg, writer);
    if (request->access_probe) {
        loan_expose_late_operands(&rewriter->access_loan, rewriter->cfg, writer);
        rewriter->access_probe_pc = compiled_probe_link(request->access_probe, &rewriter->access_loan,
                                                        rewriter->result->argument.bank_offset, writer);
    }
    for (uint32_t i = 0; i < rewriter->cfg->block_count; i++) {
        int err = instrument_block(rewriter, &rewriter->cfg->blocks[i], why);
        if (err)
            return err;
    }
    if (rewriter->counters_emitted != request->block_count)
        return FAIL(why, -ENOTSUP, "one of its blocks has no place for a counter");
    return sass_writer_finish(writer) ? FAIL(why, -ENOMEM, "out of memory") : 0;
}

static int rewrite(struct rewriter *rewriter, struct failure *why)
{
    struct rewrite_result *result = rewriter->result;
    if (!rewriter->cfg->instruction_count || rewriter->request->block_count > MOST_COUNTERS)
        return FAIL(why, -ENOTSUP, "it has no code, or more than %d blocks", MOST_COUNTERS);
    int err = reserve_registers(rewriter, why);
    if (!err)
        err = place_counters(rewriter, why);
    if (err)
        return err;
    reserve_uniform_counters(rewriter);
    result->argument = cubin_edit_add_parameter(rewriter->edit, rewriter->request->argument_bytes);
    rewriter->counter.argument_offset = result->argument.bank_offset;
    err = write_code(rewriter, why);
    if (err)
        return err;

    cubin_edit_set_code(rewriter->edit, buffer_bytes(&rewriter->writer.code));
    cubin_edit_set_registers(rewriter->edit, result->registers);
    result->probe_stack_bytes = rewriter->reservation.stack_bytes;
    result->has_dynamic_stack = rewriter->reservation.usage.has_dynamic_stack;
    if (rewriter->reservation.stack_bytes)
        cubin_edit_grow_stack(rewriter->edit, rewriter->reservation.stack_bytes);
    return 0;
}

int rewrite_kernel(const struct rewrite_request *request, struct cubin_edit *edit, struct rewrite_result *out,
                   struct failure *why)
{
    *out = (struct rewrite_result){ 0 };
    struct rewriter rewriter = { .request = request, .cfg = request->cfg, .edit = edit, .result = out };
    int err = rewrite(&rewriter, why);
    sass_writer_release(&rewriter.writer);
    free(rewriter.counter_at);
    return err;
}
