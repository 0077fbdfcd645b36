/* Lists an instruction's registers as common/records.h orders them, and calls the recorder with each. */
#include "sass/value_probe.h"

#include <stddef.h>

enum {
    P0 = 0,
};

/* What the destinations' records need to know of the sources'. The instruction may overwrite its own guard. */
struct carried {
    uint32_t has_dropped;
    uint32_t enabled;
};

struct part {
    enum value_file file;
    unsigned number;
    bool is_destination;
    bool is_guard;
};

struct parts {
    struct part list[RECORD_PARTS];
    unsigned count;
    unsigned first_destination;
};

static void add_part(struct parts *parts, struct part part)
{
    for (const struct part *at = parts->list; at < parts->list + parts->count; at++)
        if (at->file == part.file && at->number == part.number && at->is_destination == part.is_destination)
            return;
    if (parts->count < RECORD_PARTS)
        parts->list[parts->count++] = part;
}

static enum value_file file_of(enum sass_file file)
{
    static const enum value_file FILES[] = {
        [SASS_FILE_REGISTER] = VALUE_REGISTER,   [SASS_FILE_UNIFORM] = VALUE_UNIFORM,
        [SASS_FILE_PREDICATE] = VALUE_PREDICATE, [SASS_FILE_UNIFORM_PREDICATE] = VALUE_UNIFORM_PREDICATE,
        [SASS_FILE_BARRIER] = VALUE_NONE,        [SASS_FILE_SCOREBOARD] = VALUE_NONE,
    };
    return FILES[file];
}

static void add_operands(struct parts *parts, const struct twin_frame *frame,
                         const struct sass_instruction *instruction, bool written)
{
    for (int i = 0; i < instruction->operand_count; i++) {
        const struct sass_operand *operand = &instruction->operands[i];
        enum value_file file = file_of(operand->file);
        /* A wgmma goes on using its registers in the background. */
        if (operand->written != written || file == VALUE_NONE ||
            (file == VALUE_REGISTER && (instruction->traits & SASS_TRAIT_ASYNC_REGISTERS)))
            continue;
        for (unsigned number = operand->first; number < operand->first + operand->count; number++)
            if (file != VALUE_REGISTER || number < frame->kernel_registers)
                add_part(parts, (struct part){ .file = file, .number = number, .is_destination = written });
    }
}

static struct parts list_parts(const struct twin_frame *frame, const struct sass_instruction *instruction)
{
    struct parts parts = { .count = 0 };
    struct sass_predicate guard = instruction->guard;
    bool never_runs = predicate_is_never(guard);
    if (guard.index != SASS_PT)
        add_part(&parts, (struct part){ .file = guard.uniform ? VALUE_UNIFORM_PREDICATE : VALUE_PREDICATE,
                                        .number = guard.index,
                                        .is_guard = true });
    if (!never_runs)
        add_operands(&parts, frame, instruction, false);
    if (!parts.count)
        add_part(&parts, (struct part){ .file = VALUE_NONE });
    parts.first_destination = parts.count;
    if (!never_runs && probe_can_follow(instruction))
        add_operands(&parts, frame, instruction, true);
    return parts;
}

static void emit_value(const struct loan *loan, struct sass_writer *writer, const struct part *part)
{
    unsigned low = loan->first_register + CALL_VALUE, high = low + 1;
    if (part->file == VALUE_UNIFORM) {
        loan_read_uniform(loan, writer, low, part->number);
    } else if (part->file == VALUE_PREDICATE || part->file == VALUE_UNIFORM_PREDICATE) {
        struct sass_predicate source = { .index = part->number, .uniform = part->file == VALUE_UNIFORM_PREDICATE };
        loan_read_predicate(loan, writer, P0, source, high);
        SASS_EMIT(writer, OP_LANES_WHERE, low, P0);
    } else {
        loan_read_register(loan, writer, low, part->file == VALUE_NONE ? SASS_RZ : part->number);
    }
    uint64_t fields = (uint64_t)part->number << VALUE_NUMBER_SHIFT | (uint64_t)part->file << VALUE_FILE_SHIFT |
                      (uint64_t)part->is_destination << VALUE_IS_DESTINATION_BIT |
                      (uint64_t)part->is_guard << VALUE_IS_GUARD_BIT;
    SASS_EMIT(writer, OP_MOVE_VALUE, high, fields >> 32);
    sass_wait(writer);
}

/* What is carried lies at an offset from the stack pointer. An instruction that sets that sets no guard. */
static bool carries(const struct sass_instruction *instruction)
{
    return !usage_names_stack_pointer(instruction, true);
}

static void emit_sources(const struct probe *probe, struct sass_writer *writer, const struct probe_site *site,
                         const struct parts *parts)
{
    const struct recorder *recorder = recorder_of(probe);
    const struct loan *loan = &recorder->loan;
    for (unsigned i = 0; i < parts->first_destination; i++) {
        emit_value(loan, writer, &parts->list[i]);
        recorder_emit_site(recorder, writer, recorder_site(STREAM_VALUES, site->index, i),
                           i ? site->instruction->guard : SASS_ALWAYS);
        recorder_emit_call(recorder, writer);
    }
    if (parts->first_destination == parts->count || !carries(site->instruction))
        return;
    unsigned pair = loan->first_register + CALL_SITE_AND_ENABLED;
    recorder_emit_site(recorder, writer, 0, site->instruction->guard);
    SASS_EMIT(writer, OP_LOAD_LOCAL, pair, loan->local_offset + (int)offsetof(struct probe_input, has_dropped));
    sass_wait(writer);
    SASS_EMIT(writer, OP_STORE_LOCAL_PAIR, pair, probe->carried_offset);
    sass_wait(writer);
}

/* Leaves a `struct carried` in CALL_SITE_AND_ENABLED. */
static void fetch_carried(const struct probe *probe, struct sass_writer *writer,
                          const struct sass_instruction *instruction)
{
    const struct recorder *recorder = recorder_of(probe);
    if (carries(instruction))
        SASS_EMIT(writer, OP_LOAD_LOCAL_PAIR, recorder->loan.first_register + CALL_SITE_AND_ENABLED,
                  probe->carried_offset);
    else
        recorder_emit_site(recorder, writer, 0, instruction->guard);
    sass_wait(writer);
}

static void emit_destinations(const struct probe *probe, struct sass_writer *writer, const struct probe_site *site,
                              const struct parts *parts)
{
    const struct recorder *recorder = recorder_of(probe);
    const struct loan *loan = &recorder->loan;
    for (unsigned i = parts->first_destination; i < parts->count; i++) {
        fetch_carried(probe, writer, site->instruction);
        if (i == parts->first_destination) {
            recorder_store_input(loan, writer, CALL_SITE_AND_ENABLED, offsetof(struct probe_input, has_dropped));
            sass_wait(writer);
        }
        SASS_EMIT(writer, OP_MOVE_VALUE, loan->first_register + CALL_SITE_AND_ENABLED,
                  recorder_site(STREAM_VALUES, site->index, i));
        emit_value(loan, writer, &parts->list[i]);
        recorder_emit_call(recorder, writer);
    }
}

static bool wants(const struct probe *probe, const struct probe_site *site)
{
    if (!site->block->is_selected || site->place < PLACE_BEFORE)
        return false;
    if (site->place == PLACE_BEFORE)
        return true;
    struct parts parts = list_parts(probe->frame, site->instruction);
    return parts.first_destination < parts.count;
}

static void emit(struct probe *probe, struct sass_writer *writer, const struct probe_site *site)
{
    struct parts parts = list_parts(probe->frame, site->instruction);
    loan_begin(&recorder_of(probe)->loan, writer);
    (site->place == PLACE_BEFORE ? emit_sources : emit_destinations)(probe, writer, site, &parts);
    loan_end(&recorder_of(probe)->loan, writer);
}

void value_probe_init(struct caller *probe, const struct recorder *recorder)
{
    static const struct probe_kind KIND = { .wants = wants, .emit = emit };
    *probe = (struct caller){ { .kind = &KIND, .carried_bytes = sizeof(struct carried) }, recorder };
}
