/* The guard becomes a value, since a branch on it would part the lanes. */
#include "sass/transfer_code.h"

enum {
    P0 = 0,
};

/* A uniform condition overwrites P0. */
static void disable_unless(struct sass_writer *writer, unsigned enabled, struct sass_predicate condition)
{
    if (predicate_is_always(condition))
        return;
    if (condition.uniform) {
        SASS_EMIT(writer, OP_FROM_UNIFORM_FLAG, P0, condition.index);
        condition.index = P0;
    }
    SASS_EMIT(writer, OP_MOVE_VALUE, enabled, 0);
    sass_guard_last(writer, (struct sass_predicate){ .index = condition.index, .negated = !condition.negated });
}

/* Overwrites P0. A lane is left out if the last of those wanted lies below it. */
static void disable_other_lanes(struct sass_writer *writer, enum sass_lanes lanes, unsigned enabled, unsigned scratch)
{
    unsigned below = scratch, last_wanted = below + 1;
    SASS_EMIT(writer, OP_READ_LANES_BELOW, below);
    if (lanes == SASS_LANES_FIRST_ACTIVE)
        SASS_EMIT(writer, OP_ACTIVE_LANES, last_wanted);
    else
        SASS_EMIT(writer, OP_MOVE_VALUE, last_wanted, 1 << (lanes - 1));
    sass_wait(writer);
    SASS_EMIT(writer, OP_TEST_AND, P0, below, last_wanted);
    disable_unless(writer, enabled, sass_unless(P0));
}

void transfer_emit_enabled(struct sass_writer *writer, const struct sass_instruction *instruction,
                           const struct sass_transfer *transfer, unsigned enabled, unsigned scratch)
{
    struct sass_predicate guard = instruction->guard, enable = transfer->access.enable;
    SASS_EMIT(writer, OP_MOVE_VALUE, enabled, 1);
    /* A uniform one comes last, since the other may be P0. */
    disable_unless(writer, enabled, guard.uniform ? enable : guard);
    disable_unless(writer, enabled, guard.uniform ? guard : enable);
    if (transfer->lanes != SASS_LANES_ALL)
        disable_other_lanes(writer, transfer->lanes, enabled, scratch);
}

static void compute_address(const struct loan *loan, struct sass_writer *writer, const struct sass_access *access,
                            unsigned low)
{
    unsigned high = low + 1, no_uniform = writer->arch->uniform_zero;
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

static void cut_to_window(struct sass_writer *writer, const struct sass_transfer *transfer, unsigned low)
{
    unsigned high = low + 1;
    if (transfer->spans_cluster) {
        SASS_EMIT(writer, OP_MOVE_VALUE, high, 1 << (MEMORY_HAS_RANK_BIT - 32));
    } else if (transfer->access.space == MEMORY_SHARED || transfer->access.space == MEMORY_LOCAL) {
        SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, high, 0);
        SASS_EMIT(writer, OP_AND_VALUE, low, low, (1 << MEMORY_WINDOW_BITS) - 1);
    }
}

void transfer_emit_address(const struct loan *loan, struct sass_writer *writer, const struct sass_transfer *transfer,
                           unsigned pair)
{
    compute_address(loan, writer, &transfer->access, pair);
    cut_to_window(writer, transfer, pair);
}
