/* Fills in a probe_input for each transfer and space. */
#include "sass/access_probe.h"

#include <stddef.h>

#include "common/macros.h"
#include "sass/recorder.h"
#include "sass/transfer_code.h"

bool access_probe_matters(const struct sass_instruction *instruction)
{
    return instruction->memory != SASS_MEMORY_NONE && !predicate_is_never(instruction->guard);
}

bool access_probe_handles(const struct sass_arch *arch, const struct sass_instruction *instruction)
{
    struct sass_transfer transfers[SASS_MAX_TRANSFERS];
    return access_probe_matters(instruction) && sass_transfers_find(arch, instruction, transfers);
}

static uint32_t site_of(const struct sass_instruction *instruction, const struct sass_transfer *transfer,
                        enum memory_space space)
{
    const struct sass_access *access = &transfer->access;
    unsigned kind = transfer->is_trimmed ? PROBE_KIND_TRIMMED_LOAD : (unsigned)access->kind;
    unsigned width = transfer->copy.form ? PROBE_WIDTH_OF_COPY : __builtin_ctz(access->width_bytes);
    return instruction->pc / SASS_WORD_BYTES | space << PROBE_SITE_SPACE_SHIFT | kind << PROBE_SITE_KIND_SHIFT |
           width << PROBE_SITE_WIDTH_SHIFT | (access->space == MEMORY_GENERIC ? PROBE_SITE_GENERIC : 0);
}

/* Stores `count` uniform registers in pairs, and a zero after an odd one. */
static void store_uniforms(const struct loan *loan, struct sass_writer *writer, unsigned first, unsigned count,
                           size_t field)
{
    unsigned pair = loan->first_register + CALL_VALUE, zero = writer->arch->uniform_zero;
    for (size_t i = 0; i < count; i += 2) {
        SASS_EMIT_OVERLAPPED(writer, OP_MOVE_FROM_UNIFORM, pair, MIN(first + i, zero));
        SASS_EMIT(writer, OP_MOVE_FROM_UNIFORM, pair + 1, i + 1 < count ? MIN(first + i + 1, zero) : zero);
        recorder_store_input(loan, writer, CALL_VALUE, field + i * SASS_REGISTER_BYTES);
        sass_wait(writer);
    }
}

static void store_copy(const struct loan *loan, struct sass_writer *writer, const struct sass_copy *copy)
{
    unsigned pair = loan->first_register + CALL_VALUE, dimensions = copy->form & PROBE_COPY_DIMENSIONS_MASK;
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, pair, copy->form);
    SASS_EMIT(writer, OP_MOVE_FROM_UNIFORM, pair + 1, copy->extent);
    recorder_store_input(loan, writer, CALL_VALUE, offsetof(struct probe_input, copy.form));
    sass_wait(writer);
    store_uniforms(loan, writer, copy->descriptor, dimensions ? 2 : 0, offsetof(struct probe_input, copy.descriptor));
    store_uniforms(loan, writer, copy->coordinates, dimensions, offsetof(struct probe_input, copy.coordinates));
}

static void call_for_space(const struct recorder *recorder, struct sass_writer *writer,
                           const struct sass_instruction *instruction, const struct sass_transfer *transfer,
                           enum memory_space space)
{
    const struct loan *loan = &recorder->loan;
    unsigned site = loan->first_register + CALL_SITE_AND_ENABLED, value = loan->first_register + CALL_VALUE;
    loan_begin(loan, writer);
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, site, site_of(instruction, transfer, space));
    transfer_emit_enabled(writer, instruction, transfer, site + 1, value);
    if (transfer->copy.form)
        store_copy(loan, writer, &transfer->copy);
    transfer_emit_address(loan, writer, transfer, value);
    recorder_emit_call(recorder, writer);
    loan_end(loan, writer);
}

static bool wants(const struct probe *probe, const struct probe_site *site)
{
    return site->place == PLACE_BEFORE && site->block->is_selected &&
           access_probe_handles(probe->frame->cfg->arch, site->instruction);
}

static void emit(struct probe *probe, struct sass_writer *writer, const struct probe_site *site)
{
    struct sass_transfer transfers[SASS_MAX_TRANSFERS];
    unsigned count = sass_transfers_find(writer->arch, site->instruction, transfers);
    for (const struct sass_transfer *at = transfers; at < transfers + count; at++)
        for (enum memory_space space = MEMORY_GLOBAL; space <= MEMORY_LOCAL; space++)
            if (scope_has_access(&probe->frame->scope, at->access.space, space))
                call_for_space(recorder_of(probe), writer, site->instruction, at, space);
}

const struct probe_kind ACCESS_PROBE = { .wants = wants, .emit = emit };
