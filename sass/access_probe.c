/* Fills in a probe_input. The guard goes in as a value: a branch round the call would part the lanes. */
#include "sass/access_probe.h"

#include <stddef.h>

#include "sass/probe_abi.h"

/* Pairs among the loan's registers. */
enum {
    ADDRESS = 2,
    SITE_AND_ENABLED = 4,
    RETURN_PC = 6,
};

bool access_probe_handles(const struct sass_instruction *instruction)
{
    return instruction->memory == SASS_MEMORY_DECODED && !instruction->guard.uniform &&
           !instruction->access.enable.uniform && instruction->pc / SASS_WORD_BYTES < 1U << PROBE_SITE_INDEX_BITS;
}

static void disable_unless(struct sass_writer *writer, unsigned enabled, struct sass_predicate condition)
{
    if (condition.index == SASS_PT && !condition.negated)
        return;
    SASS_EMIT(writer, OP_MOVE_VALUE, enabled, 0);
    sass_guard_last(writer, (struct sass_predicate){ .index = condition.index, .negated = !condition.negated });
}

static void describe_site(struct sass_writer *writer, unsigned pair, const struct sass_instruction *instruction,
                          enum memory_space space)
{
    const struct sass_access *access = &instruction->access;
    uint32_t site = instruction->pc / SASS_WORD_BYTES | space << PROBE_SITE_SPACE_SHIFT |
                    access->kind << PROBE_SITE_KIND_SHIFT |
                    __builtin_ctz(access->width_bytes) << PROBE_SITE_WIDTH_SHIFT |
                    (access->space == MEMORY_GENERIC ? PROBE_SITE_GENERIC : 0);
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, pair, site);
    SASS_EMIT(writer, OP_MOVE_VALUE, pair + 1, 1);
    disable_unless(writer, pair + 1, instruction->guard);
    disable_unless(writer, pair + 1, access->enable);
}

/* Overwrites P0. */
static void compute_address(const struct loan *loan, struct sass_writer *writer, const struct sass_access *access)
{
    unsigned low = loan->first_register + ADDRESS, high = low + 1, no_uniform = writer->arch->uniform_zero;
    loan_read_register(loan, writer, low, access->base);
    loan_read_register(loan, writer, high,
                       access->base_is_pair && access->base != SASS_RZ ? access->base + 1 : SASS_RZ);
    sass_wait(writer);
    if (access->scale > 1)
        SASS_EMIT(writer, OP_MULTIPLY_VALUE, low, low, access->scale);
    if (access->uniform != no_uniform) {
        SASS_EMIT(writer, OP_ADD_UNIFORM, low, low, access->uniform);
        SASS_EMIT(writer, OP_ADD_UNIFORM_AND_CARRY, high, high,
                  access->uniform_is_pair ? access->uniform + 1U : no_uniform);
    }
    if (access->offset) {
        SASS_EMIT(writer, OP_ADD_VALUE, low, low, access->offset);
        SASS_EMIT(writer, OP_ADD_VALUE_AND_CARRY, high, high, access->offset < 0 ? -1 : 0);
    }
    if (access->space == MEMORY_SHARED || access->space == MEMORY_LOCAL) {
        SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, high, 0);
        SASS_EMIT(writer, OP_AND_VALUE, low, low, PROBE_WINDOW_BYTES - 1);
    }
}

static void store_input(const struct loan *loan, struct sass_writer *writer, unsigned pair, size_t field)
{
    SASS_EMIT(writer, OP_STORE_LOCAL_PAIR, loan->first_register + pair, loan->local_offset + (int)field);
}

static void call_for_space(const struct loan *loan, uint32_t probe_pc, struct sass_writer *writer,
                           const struct sass_instruction *instruction, enum memory_space space)
{
    unsigned return_pair = loan->first_register + RETURN_PC;
    loan_begin(loan, writer);
    describe_site(writer, loan->first_register + SITE_AND_ENABLED, instruction, space);
    compute_address(loan, writer, &instruction->access);
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, return_pair + 1, 0);
    uint32_t return_pc_move = sass_here(writer);
    SASS_EMIT(writer, OP_MOVE_VALUE, return_pair, 0);
    store_input(loan, writer, ADDRESS, offsetof(struct probe_input, address));
    store_input(loan, writer, SITE_AND_ENABLED, offsetof(struct probe_input, site));
    store_input(loan, writer, RETURN_PC, offsetof(struct probe_input, return_pc));
    sass_wait(writer);
    sass_jump(writer, OP_CALL, probe_pc);
    sass_patch(writer, return_pc_move, writer->arch->encodings->forms[OP_MOVE_VALUE].operands[1], sass_here(writer));
    loan_end(loan, writer);
}

void access_probe_emit(const struct loan *loan, uint32_t probe_pc, struct sass_writer *writer,
                       const struct sass_instruction *instruction)
{
    if (instruction->access.space != MEMORY_GENERIC) {
        call_for_space(loan, probe_pc, writer, instruction, instruction->access.space);
        return;
    }
    for (enum memory_space space = MEMORY_GLOBAL; space <= MEMORY_LOCAL; space++)
        call_for_space(loan, probe_pc, writer, instruction, space);
}
