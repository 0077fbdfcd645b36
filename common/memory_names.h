/* The names that SQL gives to the ways to access memory. */
#pragma once

#include "common/memory_kinds.h"

/* The space is not MEMORY_GENERIC. */
static inline const char *memory_space_name(enum memory_space space)
{
    static const char *const NAMES[] = {
        [MEMORY_GLOBAL] = "global", [MEMORY_SHARED] = "shared", [MEMORY_LOCAL] = "local", [MEMORY_CONSTANT] = "constant"
    };
    return NAMES[space];
}

static inline const char *memory_kind_name(enum memory_kind kind)
{
    static const char *const NAMES[] = { [MEMORY_LOAD] = "load", [MEMORY_STORE] = "store", [MEMORY_ATOMIC] = "atomic" };
    return NAMES[kind];
}
