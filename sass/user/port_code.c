/* Ports become accesses to the stage's local memory, and sending an event becomes calls to the recorder. */
#include "sass/user/port_code.h"

enum {
    /* In the stage's saved bytes. */
    SAVED_PREDICATES = 0,
    SAVED_SENDS = SASS_REGISTER_BYTES,
    SAVED_REGISTERS = STAGE_PAIR_BYTES,
};

void port_code_settle(struct sass_writer *writer)
{
    sass_pause(writer, SASS_LONGEST_LATENCY);
    sass_wait_for(writer, SASS_ALL_SCOREBOARDS);
    sass_pause(writer, 1);
}

static void transfer_registers(const struct stage *stage, struct sass_writer *writer, enum sass_op op)
{
    for (unsigned i = 0; i < stage->hook_registers; i += 2)
        SASS_EMIT(writer, op, stage->loan.first_register + i,
                  stage->saved_offset + SAVED_REGISTERS + (int)i * SASS_REGISTER_BYTES);
    sass_wait(writer);
}

static void emit_record(const struct stage *stage, struct sass_writer *writer, unsigned part)
{
    unsigned site = stage->loan.first_register + CALL_SITE_AND_ENABLED;
    SASS_EMIT(writer, OP_LOAD_LOCAL_PAIR, stage->loan.first_register + CALL_VALUE,
              stage->records_offset + (int)part * STAGE_PAIR_BYTES);
    SASS_EMIT(writer, OP_LOAD_LOCAL, site, stage->call_offset + SASS_REGISTER_BYTES);
    SASS_EMIT(writer, OP_LOAD_LOCAL, site + 1, stage->saved_offset + SAVED_SENDS);
    sass_wait(writer);
    SASS_EMIT(writer, OP_ADD_VALUE, site, site, recorder_site(STREAM_EVENTS, 0, part));
    recorder_emit_call(&stage->recorder, writer);
}

static void emit_send(const struct stage *stage, struct sass_writer *writer, unsigned value_count,
                      struct sass_predicate guard)
{
    unsigned pair = stage->loan.first_register + CALL_VALUE;
    transfer_registers(stage, writer, OP_STORE_LOCAL_PAIR);
    SASS_EMIT(writer, OP_SAVE_PREDICATES, pair);
    SASS_EMIT(writer, OP_MOVE_VALUE, pair + 1, 0);
    SASS_EMIT(writer, OP_MOVE_VALUE, pair + 1, -1);
    sass_guard_last(writer, guard);
    SASS_EMIT(writer, OP_STORE_LOCAL_PAIR, pair, stage->saved_offset + SAVED_PREDICATES);
    sass_wait(writer);
    for (unsigned part = 0; part <= value_count; part++)
        emit_record(stage, writer, part);
    SASS_EMIT(writer, OP_LOAD_LOCAL, pair, stage->saved_offset + SAVED_PREDICATES);
    sass_wait(writer);
    SASS_EMIT(writer, OP_RESTORE_PREDICATES, pair);
    transfer_registers(stage, writer, OP_LOAD_LOCAL_PAIR);
}

/* The register that the access loads or stores. */
static unsigned data_register(const struct sass_arch *arch, sass_word word)
{
    struct sass_operand named[SASS_MAX_OPERANDS];
    return sass_list_data(arch, word, named) ? named[0].first : SASS_RZ;
}

static void emit_move(const struct stage *stage, struct sass_writer *writer, struct port port, unsigned data)
{
    if (port.kind == PORT_COUNTER)
        SASS_EMIT(writer, OP_MOVE_VALUE, data,
                  stage->counters_offset + user_tool_find_counter(stage->tool, port.number)->id * sizeof(uint64_t));
    else if (port.kind == PORT_CHANGE)
        SASS_EMIT(writer, OP_STORE_LOCAL_PAIR, data, stage->change_offsets[port.number]);
    else
        SASS_EMIT(writer, OP_STORE_LOCAL_PAIR, data, stage->records_offset + (int)port.number * STAGE_PAIR_BYTES);
}

void port_code_emit(const struct stage *stage, struct sass_writer *writer, const struct sass_instruction *instruction,
                    sass_word word, struct sass_predicate guard)
{
    const struct sass_encodings *encodings = writer->arch->encodings;
    struct port port = port_of(writer->arch, instruction);
    if (port.kind == PORT_READ) {
        word = sass_set(word, encodings->local_base, SASS_STACK_POINTER);
        sass_append(writer, sass_set(word, encodings->local_offset, stage->read_offsets[port.number] + (int)port.byte));
        sass_guard_last(writer, guard);
        return;
    }
    /* The compiler counted on the timing of the access that goes, and on its scoreboards. */
    port_code_settle(writer);
    if (port.kind == PORT_SEND) {
        emit_send(stage, writer, port.number, guard);
    } else {
        emit_move(stage, writer, port, data_register(writer->arch, word));
        sass_guard_last(writer, guard);
        sass_wait(writer);
    }
    sass_pause(writer, SASS_LONGEST_LATENCY);
}
