/* The part of a kernel's work that is measured. Zeroed, it is all of it. */
#pragma once

#include "common/memory_kinds.h"
#include "common/selection.h"

struct scope {
    struct interval pc;
    unsigned spaces;     /* A bit for each enum memory_space; 0 for all. */
    bool selects_blocks; /* The slot_argument then says which. */
};

static inline bool scope_has_pc(const struct scope *scope, uint32_t pc)
{
    return interval_holds(scope->pc, pc);
}

/* Whether an access to the space `named`, which may be the generic one, can touch `space`, and that is measured. */
static inline bool scope_has_access(const struct scope *scope, enum memory_space named, enum memory_space space)
{
    bool can_touch = named == MEMORY_GENERIC ? space != MEMORY_CONSTANT : named == space;
    return can_touch && (!scope->spaces || (scope->spaces >> space & 1));
}
