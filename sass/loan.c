/* Saves and restores whatever a loan takes from the kernel, and reaches the kernel's values meanwhile. */
#include "sass/loan.h"

enum {
    /* Within a compiled probe's registers, a pair that is never the stack pointer. */
    STAGING_PAIR = 2,
};

static void transfer_registers(const struct loan *loan, struct sass_writer *writer, enum sass_op op)
{
    for (unsigned i = 0; i < loan->register_count; i += 2)
        SASS_EMIT(writer, op, loan->first_register + i, loan->registers_offset + (int)i * SASS_REGISTER_BYTES);
    sass_wait(writer);
}

static void save_uniforms(const struct loan *loan, struct sass_writer *writer)
{
    unsigned pair = loan->first_register + STAGING_PAIR;
    for (unsigned i = 0; i < loan->needs.uniforms; i += 2) {
        SASS_EMIT_OVERLAPPED(writer, OP_MOVE_FROM_UNIFORM, pair, loan->first_uniform + i);
        SASS_EMIT(writer, OP_MOVE_FROM_UNIFORM, pair + 1, loan->first_uniform + i + 1);
        SASS_EMIT(writer, OP_STORE_LOCAL_PAIR, pair, loan->uniforms_offset + (int)i * SASS_REGISTER_BYTES);
        sass_wait(writer);
    }
}

static void restore_uniforms(const struct loan *loan, struct sass_writer *writer)
{
    unsigned pair = loan->first_register + STAGING_PAIR;
    for (unsigned i = 0; i < loan->needs.uniforms; i += 2) {
        SASS_EMIT(writer, OP_LOAD_LOCAL_PAIR, pair, loan->uniforms_offset + (int)i * SASS_REGISTER_BYTES);
        sass_wait(writer);
        SASS_EMIT_OVERLAPPED(writer, OP_MOVE_TO_UNIFORM, loan->first_uniform + i, pair);
        SASS_EMIT(writer, OP_MOVE_TO_UNIFORM, loan->first_uniform + i + 1, pair + 1);
        sass_wait_if_late(writer, OP_MOVE_TO_UNIFORM);
    }
}

static unsigned predicate_holder(const struct loan *loan)
{
    return loan->first_register + (loan->needs.compiled ? STAGING_PAIR : loan->needs.registers);
}

/* They pass through the ordinary predicates, into the register after the one that holds those. */
static void hold_uniform_predicates(const struct loan *loan, struct sass_writer *writer)
{
    for (unsigned i = 0; i < loan->needs.uniform_predicates; i++)
        SASS_EMIT(writer, OP_FROM_UNIFORM_FLAG, i, i);
    SASS_EMIT(writer, OP_SAVE_PREDICATES, predicate_holder(loan) + 1);
    SASS_EMIT(writer, OP_RESTORE_PREDICATES, predicate_holder(loan));
}

static void restore_uniform_predicates(const struct loan *loan, struct sass_writer *writer)
{
    SASS_EMIT(writer, OP_LOAD_LOCAL, predicate_holder(loan), loan->predicates_offset + SASS_REGISTER_BYTES);
    sass_wait(writer);
    SASS_EMIT(writer, OP_RESTORE_PREDICATES, predicate_holder(loan));
    for (unsigned i = 0; i < loan->needs.uniform_predicates; i++)
        SASS_EMIT(writer, OP_TO_UNIFORM_FLAG, i, i);
}

static void save_predicates(const struct loan *loan, struct sass_writer *writer)
{
    SASS_EMIT(writer, OP_SAVE_PREDICATES, predicate_holder(loan));
    if (loan->saves_uniform_predicates)
        hold_uniform_predicates(loan, writer);
    if (loan->needs.compiled) {
        SASS_EMIT(writer, OP_STORE_LOCAL_PAIR, predicate_holder(loan), loan->predicates_offset);
        sass_wait(writer);
    }
}

static void restore_predicates(const struct loan *loan, struct sass_writer *writer)
{
    if (loan->needs.compiled) {
        SASS_EMIT(writer, OP_LOAD_LOCAL, predicate_holder(loan), loan->predicates_offset);
        sass_wait(writer);
    }
    SASS_EMIT(writer, OP_RESTORE_PREDICATES, predicate_holder(loan));
}

void loan_begin(const struct loan *loan, struct sass_writer *writer)
{
    if (!loan->saves_registers && !loan->saves_predicates)
        return;
    /* A result may still be on its way. */
    sass_pause(writer, loan->settle_cycles);
    sass_wait_for(writer, loan->pending_scoreboards);
    if (loan->saves_registers)
        transfer_registers(loan, writer, OP_STORE_LOCAL_PAIR);
    if (loan->saves_predicates)
        save_predicates(loan, writer);
    if (loan->saves_uniforms)
        save_uniforms(loan, writer);
}

void loan_end(const struct loan *loan, struct sass_writer *writer)
{
    if (loan->saves_uniforms)
        restore_uniforms(loan, writer);
    if (loan->saves_uniform_predicates)
        restore_uniform_predicates(loan, writer);
    if (loan->saves_predicates)
        restore_predicates(loan, writer);
    if (loan->saves_registers) {
        sass_wait(writer);
        transfer_registers(loan, writer, OP_LOAD_LOCAL_PAIR);
        sass_pause(writer, 1);
    }
}

void loan_read_register(const struct loan *loan, struct sass_writer *writer, unsigned destination, unsigned source)
{
    unsigned place = source - loan->first_register;
    if (loan->saves_registers && place < loan->register_count)
        SASS_EMIT(writer, OP_LOAD_LOCAL, destination, loan->registers_offset + (int)place * SASS_REGISTER_BYTES);
    else
        SASS_EMIT(writer, OP_MOVE, destination, source);
}

void loan_read_uniform(const struct loan *loan, struct sass_writer *writer, unsigned destination, unsigned source)
{
    unsigned place = source - loan->first_uniform;
    if (loan->saves_uniforms && place < loan->needs.uniforms)
        SASS_EMIT(writer, OP_LOAD_LOCAL, destination, loan->uniforms_offset + (int)place * SASS_REGISTER_BYTES);
    else
        SASS_EMIT(writer, OP_MOVE_FROM_UNIFORM, destination, source);
}

void loan_read_predicate(const struct loan *loan, struct sass_writer *writer, unsigned destination,
                         struct sass_predicate source, unsigned scratch)
{
    bool is_saved =
        !source.uniform || (loan->saves_uniform_predicates && source.index < loan->needs.uniform_predicates);
    if (source.index != SASS_PT && is_saved) {
        SASS_EMIT(writer, OP_LOAD_LOCAL, scratch, loan->predicates_offset + source.uniform * SASS_REGISTER_BYTES);
        sass_wait(writer);
        SASS_EMIT(writer, OP_RESTORE_PREDICATES, scratch);
    } else if (source.index != SASS_PT) {
        SASS_EMIT(writer, OP_FROM_UNIFORM_FLAG, source.index, source.index);
    }
    SASS_EMIT(writer, OP_COPY_PREDICATE, destination, source.index, source.negated);
}

void loan_write_register(const struct loan *loan, struct sass_writer *writer, unsigned destination, unsigned source,
                         struct sass_predicate condition)
{
    unsigned place = destination - loan->first_register;
    if (loan->saves_registers && place < loan->register_count)
        SASS_EMIT(writer, OP_STORE_LOCAL, source, loan->registers_offset + (int)place * SASS_REGISTER_BYTES);
    else
        SASS_EMIT(writer, OP_MOVE, destination, source);
    sass_guard_last(writer, condition);
    sass_wait(writer);
}

void loan_write_uniform(const struct loan *loan, struct sass_writer *writer, unsigned destination, unsigned source,
                        struct sass_predicate condition, unsigned scratch)
{
    unsigned place = destination - loan->first_uniform;
    loan_read_uniform(loan, writer, scratch, destination);
    sass_wait(writer);
    SASS_EMIT(writer, OP_MOVE, scratch, source);
    sass_guard_last(writer, condition);
    if (loan->saves_uniforms && place < loan->needs.uniforms)
        SASS_EMIT(writer, OP_STORE_LOCAL, scratch, loan->uniforms_offset + (int)place * SASS_REGISTER_BYTES);
    else
        SASS_EMIT(writer, OP_MOVE_TO_UNIFORM, destination, scratch);
    sass_wait(writer);
}

void loan_write_predicate(const struct loan *loan, struct sass_writer *writer, unsigned destination, unsigned source,
                          struct sass_predicate condition, unsigned scratch)
{
    SASS_EMIT(writer, OP_LOAD_LOCAL, scratch, loan->predicates_offset);
    SASS_EMIT(writer, OP_MULTIPLY_VALUE, source, source, 1 << destination);
    sass_wait(writer);
    SASS_EMIT(writer, OP_LOGIC_VALUE, scratch, scratch, 1 << destination, source, (SASS_A & ~SASS_B) | SASS_C);
    SASS_EMIT(writer, OP_STORE_LOCAL, scratch, loan->predicates_offset);
    sass_guard_last(writer, condition);
    sass_wait(writer);
}
