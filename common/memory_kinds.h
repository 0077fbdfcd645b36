/* The ways to access memory. Stored chunks hold these numbers, so they never change. */
#pragma once

enum memory_space {
    MEMORY_GLOBAL = 0,
    MEMORY_SHARED = 1,
    MEMORY_LOCAL = 2,
    MEMORY_CONSTANT = 3,
    MEMORY_GENERIC = 4, /* Only an instruction is generic: each of its accesses falls in one of the others. */
};

enum memory_kind {
    MEMORY_LOAD = 0,
    MEMORY_STORE = 1,
    MEMORY_ATOMIC = 2,
};

/* Shared and local addresses are offsets in a window. */
enum {
    MEMORY_WINDOW_BITS = 24,
    /* With this bit set, the byte below it is the rank in the cluster of the block whose shared window is meant. */
    MEMORY_HAS_RANK_BIT = 32,
};

enum {
    MEMORY_TENSOR_DIMENSIONS = 5,
    MEMORY_IM2COL_OFFSETS = MEMORY_TENSOR_DIMENSIONS - 2,
};
