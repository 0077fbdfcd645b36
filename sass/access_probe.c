/* Fills in a probe_input. The guard goes in as a value: a branch round the call would part the lanes. */
#include "sass/access_probe.h"

#include <stddef.h>

#include "common/macros.h"
#include "sass/probe_abi.h"
#include "sass/transfers.h"

/* Pairs among the loan's registers. */
enum {
    ADDRESS = 2,
    SITE_AND_ENABLED = 4,
    RETURN_PC = 6,
};

enum {
    P0 = 0,
};

/* The compiler pads some code with loads that are guarded by !PT. */
bool access_probe_matters(const struct sass_instruction *instruction)
{
    return instruction->memory != SASS_MEMORY_NONE &&
           !(instruction->guard.index == SASS_PT && instruction->guard.negated);
}

bool access_probe_handles(const struct sass_arch *arch, const struct sass_instruction *instruction)
{
    struct sass_transfer transfers[SASS_MAX_TRANSFERS];
    return access_probe_matters(instruction) && instruction->pc / SASS_WORD_BYTES < 1U << PROBE_SITE_INDEX_BITS &&
           sass_transfers_find(arch, instruction, transfers);
}

/* A uniform condition overwrites P0. */
static void disable_unless(struct sass_writer *writer, unsigned enabled, struct sass_predicate condition)
{
    if (condition.index == SASS_PT && !condition.negated)
        return;
    if (condition.uniform) {
        SASS_EMIT(writer, OP_FROM_UNIFORM_FLAG, P0, condition.index);
        condition.index = P0;
    }
    SASS_EMIT(writer, OP_MOVE_VALUE, enabled, 0);
    sass_guard_last(writer, (struct sass_predicate){ .index = condition.index, .negated = !condition.negated });
}

/* Overwrites P0. A lane is left out if the last of those wanted lies below it. */
static void disable_other_lanes(const struct loan *loan, struct sass_writer *writer, enum sass_lanes lanes)
{
    unsigned below = loan->first_register + ADDRESS, last_wanted = below + 1;
    SASS_EMIT(writer, OP_READ_LANES_BELOW, below);
    if (lanes == SASS_LANES_FIRST_ACTIVE)
        SASS_EMIT(writer, OP_ACTIVE_LANES, last_wanted);
    else
        SASS_EMIT(writer, OP_MOVE_VALUE, last_wanted, 1 << (lanes - 1));
    sass_wait(writer);
    SASS_EMIT(writer, OP_TEST_AND, P0, below, last_wanted);
    disable_unless(writer, loan->first_register + SITE_AND_ENABLED + 1, sass_unless(P0));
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

static void describe_site(const struct loan *loan, struct sass_writer *writer,
                          const struct sass_instruction *instruction, const struct sass_transfer *transfer,
                          enum memory_space space)
{
    unsigned site = loan->first_register + SITE_AND_ENABLED, enabled = site + 1;
    struct sass_predicate guard = instruction->guard, enable = transfer->access.enable;
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, site, site_of(instruction, transfer, space));
    SASS_EMIT(writer, OP_MOVE_VALUE, enabled, 1);
    /* A uniform one comes last, since the other may be P0. */
    disable_unless(writer, enabled, guard.uniform ? enable : guard);
    disable_unless(writer, enabled, guard.uniform ? guard : enable);
    if (transfer->lanes != SASS_LANES_ALL)
        disable_other_lanes(loan, writer, transfer->lanes);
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
}

static void cut_to_window(const struct loan *loan, struct sass_writer *writer, const struct sass_transfer *transfer)
{
    unsigned low = loan->first_register + ADDRESS, high = low + 1;
    if (transfer->spans_cluster) {
        SASS_EMIT(writer, OP_MOVE_VALUE, high, 1 << (MEMORY_HAS_RANK_BIT - 32));
    } else if (transfer->access.space == MEMORY_SHARED || transfer->access.space == MEMORY_LOCAL) {
        SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, high, 0);
        SASS_EMIT(writer, OP_AND_VALUE, low, low, (1 << MEMORY_WINDOW_BITS) - 1);
    }
}

static void store_input(const struct loan *loan, struct sass_writer *writer, unsigned pair, size_t field)
{
    SASS_EMIT(writer, OP_STORE_LOCAL_PAIR, loan->first_register + pair, loan->local_offset + (int)field);
}

/* Stores `count` uniform registers in pairs, and a zero after an odd one. */
static void store_uniforms(const struct loan *loan, struct sass_writer *writer, unsigned first, unsigned count,
                           size_t field)
{
    unsigned pair = loan->first_register + ADDRESS, zero = writer->arch->uniform_zero;
    for (size_t i = 0; i < count; i += 2) {
        SASS_EMIT_OVERLAPPED(writer, OP_MOVE_FROM_UNIFORM, pair, MIN(first + i, zero));
        SASS_EMIT(writer, OP_MOVE_FROM_UNIFORM, pair + 1, i + 1 < count ? MIN(first + i + 1, zero) : zero);
        store_input(loan, writer, ADDRESS, field + i * SASS_REGISTER_BYTES);
        sass_wait(writer);
    }
}

static void store_copy(const struct loan *loan, struct sass_writer *writer, const struct sass_copy *copy)
{
    unsigned pair = loan->first_register + ADDRESS, dimensions = copy->form & PROBE_COPY_DIMENSIONS_MASK;
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, pair, copy->form);
    SASS_EMIT(writer, OP_MOVE_FROM_UNIFORM, pair + 1, copy->extent);
    store_input(loan, writer, ADDRESS, offsetof(struct probe_input, copy.form));
    sass_wait(writer);
    store_uniforms(loan, writer, copy->descriptor, dimensions ? 2 : 0, offsetof(struct probe_input, copy.descriptor));
    store_uniforms(loan, writer, copy->coordinates, dimensions, offsetof(struct probe_input, copy.coordinates));
}

static void call_for_space(const struct loan *loan, uint32_t probe_pc, struct sass_writer *writer,
                           const struct sass_instruction *instruction, const struct sass_transfer *transfer,
                           enum memory_space space)
{
    unsigned return_pair = loan->first_register + RETURN_PC;
    loan_begin(loan, writer);
    describe_site(loan, writer, instruction, transfer, space);
    if (transfer->copy.form)
        store_copy(loan, writer, &transfer->copy);
    compute_address(loan, writer, &transfer->access);
    cut_to_window(loan, writer, transfer);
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
    struct sass_transfer transfers[SASS_MAX_TRANSFERS];
    unsigned count = sass_transfers_find(writer->arch, instruction, transfers);
    for (const struct sass_transfer *at = transfers; at < transfers + count; at++)
        for (enum memory_space space = MEMORY_GLOBAL; space <= MEMORY_LOCAL; space++)
            if (at->access.space == space || at->access.space == MEMORY_GENERIC)
                call_for_space(loan, probe_pc, writer, instruction, at, space);
}
