/* One of a user's hooks: where it runs, and its compiled code, checked and measured. */
#pragma once

#include "sass/reservation.h"
#include "sass/user/filter.h"
#include "sass/user/ports.h"

struct hook {
    enum gputrace_declared_ kind;
    unsigned line;
    struct filter filter;

    struct cfg *cfg;
    struct buffer order; /* As block_order_find gives it. */
    struct probe_needs needs;
    unsigned first_uniform;
    unsigned predicates; /* A bit for each that it names. */
    bool reads[GPUTRACE_CELLS_];
    bool changes[GPUTRACE_CELLS_];
    bool sends;
};

/* Fills in all from `cfg` on. The hook must be released even if this fails. */
int hook_read_code(struct hook *hook, const struct cubin *cubin, struct failure *why);
void hook_release(struct hook *hook);

static inline bool hook_is_at_instruction(const struct hook *hook)
{
    return hook->kind >= GPUTRACE_BEFORE_KIND_;
}
