/* One of a user's hooks: where it runs, and its compiled code, checked and measured. */
#pragma once

#include "sass/reservation.h"
#include "sass/user/filter.h"
#include "sass/user/ports.h"

/* What becomes of one of its instructions when it is flattened. */
enum hook_role {
    ROLE_PLAIN,
    ROLE_UNIFORM, /* Runs once for the warp. */
    ROLE_VOTE,
    ROLE_BROADCAST, /* Copies to a uniform register what all its lanes hold. */
    ROLE_PORT,
    ROLE_JUMP,
    ROLE_DROPPED, /* It only served to part and join lanes, or to set up the stack. */
};

/* Whether a vote asks about all lanes (0), any, or their agreement. */
#define SASS_VOTE_MODE SASS_FIELD(72, 2)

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

enum hook_role hook_role_of(const struct sass_arch *arch, const struct sass_instruction *instruction);

/* A bit for each predicate that the instruction names. */
unsigned hook_predicates_of(const struct sass_instruction *instruction, bool only_written);

static inline bool hook_is_at_instruction(const struct hook *hook)
{
    return hook->kind >= GPUTRACE_BEFORE_KIND_;
}
