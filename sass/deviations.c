/* Emits uniform branches, and additions to a launch's slot that leave nothing in flight. */
#include "sass/deviations.h"

#include <errno.h>

#include "sass/stripe.h"

int deviations_check_room(uint32_t counters_offset, uint64_t counter_count, struct failure *why)
{
    const uint32_t offset_limit = 1 << 23;
    if (counters_offset + counter_count * sizeof(uint64_t) > offset_limit)
        return FAIL(why, -ENOTSUP, "its counters would take more than %u bytes", offset_limit);
    return 0;
}

void deviations_vote(const struct deviations *self, unsigned mask, struct sass_predicate predicate)
{
    if (predicate.uniform && predicate.index != SASS_PT) {
        /* The compiler left only as long as a uniform instruction needs. */
        sass_pause(self->writer, SASS_LONGEST_LATENCY);
        SASS_EMIT(self->writer, OP_FROM_UNIFORM_FLAG, self->loan->predicate, predicate.index);
        predicate.index = self->loan->predicate;
    }
    SASS_EMIT(self->writer, OP_LANES_WHERE, mask, predicate.index, predicate.negated);
}

uint32_t deviations_skip_unless(const struct deviations *self)
{
    return sass_skip_unless(self->writer, self->loan->predicate);
}

void deviations_exit_unless(struct deviations *self)
{
    self->exits[self->exit_count++] = deviations_skip_unless(self);
}

void deviations_land_exits(struct deviations *self)
{
    while (self->exit_count)
        sass_land(self->writer, self->exits[--self->exit_count]);
}

void deviations_begin(const struct deviations *self)
{
    struct sass_writer *writer = self->writer;
    unsigned r = self->loan->first_register, flag = self->loan->predicate;
    stripe_emit_find(self->frame, writer, r + DEVIATION_STRIPE, r + DEVIATION_AMOUNT, flag);
    SASS_EMIT(writer, OP_READ_LANES_BELOW, r + DEVIATION_ADDERS);
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, r + DEVIATION_AMOUNT + 1, 0);
    SASS_EMIT(writer, OP_ACTIVE_LANES, r + DEVIATION_SPARE);
    sass_wait(writer);
    SASS_EMIT(writer, OP_TEST_AND, flag, r + DEVIATION_ADDERS, r + DEVIATION_SPARE);
    SASS_EMIT(writer, OP_ONES_UNLESS, r + DEVIATION_ADDERS, flag);
}

void deviations_add(const struct deviations *self, unsigned counter)
{
    struct sass_writer *writer = self->writer;
    unsigned r = self->loan->first_register, flag = self->loan->predicate;
    SASS_EMIT(writer, OP_TEST_AND, flag, r + DEVIATION_AMOUNT, r + DEVIATION_ADDERS);
    SASS_EMIT(writer, OP_ADD_TO_GLOBAL, r + DEVIATION_STRIPE, self->counters_offset + counter * sizeof(uint64_t),
              r + DEVIATION_AMOUNT);
    sass_guard_last(writer, sass_when(flag));
    sass_wait(writer);
}
