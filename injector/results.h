/* What a launch's counters come to, in the forms that a Launch message has. */
#pragma once

#include "common/bytes.h"
#include "injector/shape.h"
#include "sass/measures.h"
#include "sass/slot.h"

struct numbers {
    uint64_t *values;
    size_t count;
};

/* Starts zeroed. */
struct results {
    struct slot_head head;
    struct buffer counts;
    struct numbers memory, guards, thread_instructions, probe_counters;
    uint64_t *storage; /* Of all the numbers. */
};

/* The bytes of a stripe that a launch of this shape counts in. */
uint32_t results_stripe_bytes(const struct measures *measures, const struct shape *shape);

/* `sums` is one stripe, in which all have been added up. Returns 0 or -ENOMEM. */
int results_read(const struct measures *measures, const struct shape *shape, const uint64_t *sums, struct results *out);

void results_release(struct results *results);

static inline struct slot_counter results_counter(const uint64_t *sums, uint32_t block)
{
    const uint64_t *counter = sums + (sizeof(struct slot_head) + block * sizeof(struct slot_counter)) / sizeof *sums;
    return (struct slot_counter){ counter[0], counter[1] };
}
