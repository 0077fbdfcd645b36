/* A warp counts in the stripe of its SM, or, if its thread block is not selected, in the one after the last. */
#include "sass/stripe.h"

#include <stddef.h>

#include "sass/slot.h"

#define LOAD_ARGUMENT(writer, frame, pair, field) \
    SASS_EMIT(writer, OP_LOAD_CONSTANT_PAIR, pair, (frame)->argument_offset + offsetof(struct slot_argument, field))

static void test_block(const struct twin_frame *frame, struct sass_writer *writer, unsigned x, unsigned scratch,
                       unsigned is_selected)
{
    unsigned block = scratch, y = scratch + 1, pair = scratch + 2;
    SASS_EMIT(writer, OP_READ_SPECIAL, x, SASS_SPECIAL_BLOCK_X);
    SASS_EMIT(writer, OP_READ_SPECIAL, y, SASS_SPECIAL_BLOCK_Y);
    SASS_EMIT(writer, OP_READ_SPECIAL, block, SASS_SPECIAL_BLOCK_Z);
    LOAD_ARGUMENT(writer, frame, pair, grid_x);
    sass_wait(writer);
    SASS_EMIT(writer, OP_MULTIPLY_ADD, block, block, pair + 1, y);
    SASS_EMIT(writer, OP_MULTIPLY_ADD, block, block, pair, x);
    LOAD_ARGUMENT(writer, frame, pair, first_block);
    sass_wait(writer);
    SASS_EMIT(writer, OP_SUBTRACT, block, block, pair);
    SASS_EMIT(writer, OP_TEST_BELOW, is_selected, block, pair + 1);
}

void stripe_emit_find(const struct twin_frame *frame, struct sass_writer *writer, unsigned address, unsigned scratch,
                      unsigned predicate)
{
    unsigned stripe_mask = scratch, stripe_bytes = scratch + 1, stripe = scratch + 2, minus_one = scratch + 3;
    if (frame->scope.selects_blocks)
        test_block(frame, writer, address, scratch, predicate);
    SASS_EMIT(writer, OP_READ_SM, stripe);
    LOAD_ARGUMENT(writer, frame, address, address);
    LOAD_ARGUMENT(writer, frame, stripe_mask, stripe_mask);
    sass_wait(writer);
    SASS_EMIT(writer, OP_AND, stripe, stripe, stripe_mask);
    if (frame->scope.selects_blocks) {
        SASS_EMIT(writer, OP_MOVE_VALUE, minus_one, -1);
        SASS_EMIT(writer, OP_SUBTRACT, stripe, stripe_mask, minus_one);
        sass_guard_last(writer, sass_unless(predicate));
    }
    SASS_EMIT(writer, OP_MULTIPLY_ADD_WIDE, address, stripe, stripe_bytes, address);
}
