/* Links a compiled probe into the twin once, and hands it its input through local memory. */
#include "sass/recorder.h"

#include <stddef.h>

enum {
    P0 = 0,
};

static int reserve(struct probe *probe, struct reservation *reservation, struct failure *why)
{
    struct recorder *recorder = (struct recorder *)probe;
    return reservation_lend(reservation, compiled_probe_needs(recorder->code), &recorder->loan, why);
}

static void prepare(struct probe *probe, struct sass_writer *writer)
{
    struct recorder *recorder = (struct recorder *)probe;
    loan_expose_late_operands(&recorder->loan, probe->frame->cfg, writer);
    recorder->pc = compiled_probe_link(recorder->code, &recorder->loan, probe->frame->argument_offset, writer);
}

static bool wants(const struct probe *probe, const struct probe_site *site)
{
    (void)probe, (void)site;
    return false;
}

void recorder_init(struct recorder *recorder, const struct compiled_probe *code)
{
    static const struct probe_kind KIND = { .reserve = reserve, .prepare = prepare, .wants = wants };
    *recorder = (struct recorder){ .probe.kind = &KIND, .code = code };
}

void recorder_store_input(const struct loan *loan, struct sass_writer *writer, unsigned pair, size_t field)
{
    SASS_EMIT(writer, OP_STORE_LOCAL_PAIR, loan->first_register + pair, loan->local_offset + (int)field);
}

void recorder_emit_site(const struct recorder *recorder, struct sass_writer *writer, uint32_t site,
                        struct sass_predicate condition)
{
    unsigned enabled = recorder->loan.first_register + CALL_SITE_AND_ENABLED + 1;
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, enabled - 1, site);
    if (condition.index == SASS_PT) {
        SASS_EMIT(writer, OP_MOVE_VALUE, enabled, condition.negated ? 0 : -1);
        return;
    }
    condition.negated = !condition.negated;
    loan_read_predicate(&recorder->loan, writer, P0, condition, enabled);
    SASS_EMIT(writer, OP_ONES_UNLESS, enabled, P0);
}

void recorder_emit_exit_site(const struct recorder *recorder, struct sass_writer *writer, uint32_t site,
                             const struct sass_instruction *exit)
{
    unsigned r = recorder->loan.first_register;
    recorder_emit_site(recorder, writer, site, exit->guard);
    if (predicate_is_always(exit->condition))
        return;
    loan_read_predicate(&recorder->loan, writer, P0, exit->condition, r + CALL_RETURN_PC);
    SASS_EMIT(writer, OP_MOVE_VALUE, r + CALL_SITE_AND_ENABLED + 1, 0);
    sass_guard_last(writer, sass_unless(P0));
}

void recorder_emit_no_value(const struct recorder *recorder, struct sass_writer *writer)
{
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, recorder->loan.first_register + CALL_VALUE, 0);
    SASS_EMIT(writer, OP_MOVE_VALUE, recorder->loan.first_register + CALL_VALUE + 1, 0);
}

void recorder_emit_call(const struct recorder *recorder, struct sass_writer *writer)
{
    const struct loan *loan = &recorder->loan;
    unsigned return_pair = loan->first_register + CALL_RETURN_PC;
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, return_pair + 1, 0);
    uint32_t return_pc_move = sass_here(writer);
    SASS_EMIT(writer, OP_MOVE_VALUE, return_pair, 0);
    recorder_store_input(loan, writer, CALL_VALUE, offsetof(struct probe_input, address));
    recorder_store_input(loan, writer, CALL_SITE_AND_ENABLED, offsetof(struct probe_input, site));
    recorder_store_input(loan, writer, CALL_RETURN_PC, offsetof(struct probe_input, return_pc));
    sass_wait(writer);
    sass_call(writer, recorder->pc, return_pc_move);
}
