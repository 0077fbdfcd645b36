/* The tally lies at the bottom of the thread's stack, where it is found whatever the stack pointer has become. */
#include "sass/warp_probe.h"

#include <stddef.h>

#include "sass/slot.h"

/* The registers of the probe's own loan. */
enum {
    ADDRESS = 0, /* A pair, while it is worked out. */
    NUMBER = 2,  /* A pair. */
    LANES = 4,
    LANES_BELOW,
    REGISTER_COUNT,
};

enum {
    P0 = 0,
    P1 = 1,
};

static int reserve(struct probe *probe, struct reservation *reservation, struct failure *why)
{
    struct probe_needs needs = { .registers = REGISTER_COUNT, .uses_any_predicate = true };
    return reservation_keep_stack(reservation, sizeof(struct thread_tally), why)
               ?: reservation_lend(reservation, needs, &((struct warp_probe *)probe)->loan, why);
}

static void prepare(struct probe *probe, struct sass_writer *writer)
{
    loan_expose_late_operands(&((struct warp_probe *)probe)->loan, probe->frame->cfg, writer);
}

/* Leaves its address in the first of the pair. */
static void find_tally(const struct twin_frame *frame, struct sass_writer *writer, unsigned pair)
{
    SASS_EMIT(writer, OP_LOAD_CONSTANT, pair, writer->arch->encodings->stack_top_offset);
    SASS_EMIT(writer, OP_LOAD_CONSTANT, pair + 1, frame->argument_offset + offsetof(struct slot_argument, tally_depth));
    sass_wait(writer);
    SASS_EMIT(writer, OP_SUBTRACT, pair, pair, pair + 1);
}

static void transfer(struct sass_writer *writer, enum sass_op op, unsigned pair, unsigned address, size_t field)
{
    sass_append(writer, sass_set(SASS_ENCODE(writer, op, pair, field), writer->arch->encodings->local_base, address));
    sass_wait(writer);
}

static void clear_tally(const struct warp_probe *self, struct sass_writer *writer)
{
    unsigned r = self->loan.first_register;
    loan_begin(&self->loan, writer);
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, r + NUMBER, 0);
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, r + NUMBER + 1, 0);
    find_tally(self->probe.frame, writer, r + ADDRESS);
    transfer(writer, OP_STORE_LOCAL_PAIR, r + NUMBER, r + ADDRESS, offsetof(struct thread_tally, instructions));
    transfer(writer, OP_STORE_LOCAL_PAIR, r + NUMBER, r + ADDRESS, offsetof(struct thread_tally, instructions_led));
    loan_end(&self->loan, writer);
}

static void add_to_field(struct sass_writer *writer, unsigned r, size_t field, uint32_t amount,
                         struct sass_predicate condition)
{
    transfer(writer, OP_LOAD_LOCAL_PAIR, r + NUMBER, r + ADDRESS, field);
    SASS_EMIT(writer, OP_ADD_VALUE, r + NUMBER, r + NUMBER, amount);
    SASS_EMIT(writer, OP_ADD_VALUE_AND_CARRY, r + NUMBER + 1, r + NUMBER + 1, 0);
    transfer(writer, OP_STORE_LOCAL_PAIR, r + NUMBER, r + ADDRESS, field);
    sass_guard_last(writer, condition);
}

static void add_to_tally(const struct warp_probe *self, struct sass_writer *writer, uint32_t amount)
{
    unsigned r = self->loan.first_register, follows = P1;
    loan_begin(&self->loan, writer);
    SASS_EMIT(writer, OP_READ_LANES_BELOW, r + LANES_BELOW);
    SASS_EMIT_OVERLAPPED(writer, OP_ACTIVE_LANES, r + LANES);
    find_tally(self->probe.frame, writer, r + ADDRESS);
    SASS_EMIT(writer, OP_TEST_AND, follows, r + LANES, r + LANES_BELOW);
    add_to_field(writer, r, offsetof(struct thread_tally, instructions), amount, SASS_ALWAYS);
    add_to_field(writer, r, offsetof(struct thread_tally, instructions_led), amount, sass_unless(follows));
    loan_end(&self->loan, writer);
}

static void record_start(const struct recorder *recorder, struct sass_writer *writer)
{
    loan_begin(&recorder->loan, writer);
    recorder_emit_site(recorder, writer, recorder_site(STREAM_WARPS, 0, WARP_START), SASS_ALWAYS);
    recorder_emit_no_value(recorder, writer);
    recorder_emit_call(recorder, writer);
    loan_end(&recorder->loan, writer);
}

static void read_field(const struct recorder *recorder, struct sass_writer *writer, size_t field)
{
    unsigned r = recorder->loan.first_register;
    find_tally(recorder->probe.frame, writer, r + CALL_RETURN_PC);
    transfer(writer, OP_LOAD_LOCAL_PAIR, r + CALL_VALUE, r + CALL_RETURN_PC, field);
}

static void count_threads(const struct recorder *counter, struct sass_writer *writer,
                          const struct sass_instruction *exit)
{
    loan_begin(&counter->loan, writer);
    recorder_emit_exit_site(counter, writer, 0, exit);
    read_field(counter, writer, offsetof(struct thread_tally, instructions));
    recorder_emit_call(counter, writer);
    loan_end(&counter->loan, writer);
}

/* Most lanes never lead, and leaving them out keeps the record short. */
static void record_shares(const struct recorder *recorder, struct sass_writer *writer,
                          const struct sass_instruction *exit)
{
    unsigned value = recorder->loan.first_register + CALL_VALUE;
    unsigned enabled = recorder->loan.first_register + CALL_SITE_AND_ENABLED + 1;
    recorder_emit_no_value(recorder, writer);
    recorder_store_input(&recorder->loan, writer, CALL_VALUE, offsetof(struct probe_input, has_dropped));
    sass_wait(writer);
    recorder_emit_exit_site(recorder, writer, recorder_site(STREAM_WARPS, 0, WARP_EXIT), exit);
    read_field(recorder, writer, offsetof(struct thread_tally, instructions_led));
    SASS_EMIT(writer, OP_TEST_OR_AND, P0, value, value + 1, enabled);
    SASS_EMIT(writer, OP_MOVE_VALUE, enabled, 0);
    sass_guard_last(writer, sass_unless(P0));
    recorder_emit_call(recorder, writer);
}

static void record_exit(const struct recorder *recorder, struct sass_writer *writer,
                        const struct sass_instruction *exit)
{
    loan_begin(&recorder->loan, writer);
    record_shares(recorder, writer, exit);
    recorder_emit_exit_site(recorder, writer, recorder_site(STREAM_WARPS, 0, WARP_GONE), exit);
    recorder_emit_no_value(recorder, writer);
    recorder_emit_call(recorder, writer);
    loan_end(&recorder->loan, writer);
}

static bool wants(const struct probe *probe, const struct probe_site *site)
{
    (void)probe;
    return site->place == PLACE_ENTRY || (site->place == PLACE_BLOCK && site->block->is_selected) ||
           probe_is_at_exit(site);
}

static void emit(struct probe *probe, struct sass_writer *writer, const struct probe_site *site)
{
    const struct warp_probe *self = (struct warp_probe *)probe;
    if (site->place == PLACE_ENTRY) {
        clear_tally(self, writer);
        record_start(self->recorder, writer);
    } else if (site->place == PLACE_BLOCK) {
        add_to_tally(self, writer, site->block->length);
    } else {
        count_threads(self->thread_counter, writer, site->instruction);
        record_exit(self->recorder, writer, site->instruction);
    }
}

void warp_probe_init(struct warp_probe *probe, const struct recorder *recorder, const struct recorder *thread_counter)
{
    static const struct probe_kind KIND = { .reserve = reserve, .prepare = prepare, .wants = wants, .emit = emit };
    *probe = (struct warp_probe){ .probe.kind = &KIND, .recorder = recorder, .thread_counter = thread_counter };
}
