/*
 * How a compiled probe is written, so that the linker can make it part of a twin.
 *
 * A probe is compiled as a kernel, whose one parameter becomes the twin's extra parameter. The active lanes of a warp
 * run it together, and each finds a probe_input at address 0 of its local memory. It calls nothing,
 * and never parts the lanes: if some of them waited for others, the warp could turn to another of the program's
 * diverged paths, which shares the uniform registers that the probe is using. It leaves by one exit, which a
 * __syncwarp() at its end ensures. It leaves shared memory alone.
 */
#pragma once

#include <stdint.h>

#include "common/memory_kinds.h"

/* The operands of a bulk or tensor copy. */
struct probe_copy {
    uint32_t form;
    /* In its low half, a bulk copy's size or im2col's offsets. In its high half, the ranks that a multicast reaches. */
    uint32_t extent;
    int32_t coordinates[MEMORY_TENSOR_DIMENSIONS];
    uint32_t unused;
    uint64_t descriptor;
};

/* The fields of `form`. */
enum {
    PROBE_COPY_DIMENSIONS_MASK = 7, /* Of a tensor. */
    PROBE_COPY_BULK = 1 << 3,
    PROBE_COPY_MULTICAST = 1 << 4,
    PROBE_COPY_IM2COL = 1 << 5,
};

enum {
    PROBE_COPY_HALF_BITS = 16,
    PROBE_COPY_UNIT_BYTES = 16, /* Of a bulk copy's size. */
};

struct probe_input {
    uint64_t address;
    uint64_t return_pc; /* The linker's. Here, it also keeps loads to the 8 bytes that a stack is aligned for. */
    uint32_t site;
    uint32_t enabled;       /* 0 in a lane that touches no memory. */
    struct probe_copy copy; /* Only set if the site's width is PROBE_WIDTH_OF_COPY. One lane is then enabled. */
    uint32_t has_dropped;   /* The recorder's own, from one part of a record to the next. */
};

/* The fields of `site`. */
enum {
    PROBE_SITE_INDEX_BITS = 19, /* The instruction's index: its pc / 16. */
    PROBE_SITE_SPACE_SHIFT = 19,
    PROBE_SITE_KIND_SHIFT = 21,
    PROBE_SITE_WIDTH_SHIFT = 23, /* log2 of the bytes that each lane moves. */
    /* The address is generic. The probe runs for each space, and heeds only the lanes that fall in that one. */
    PROBE_SITE_GENERIC = 1 << 26,
};

/* A site in another stream than that of accesses has this space. */
enum {
    PROBE_SPACE_OF_STREAM = MEMORY_CONSTANT,
    PROBE_SITE_STREAM_SHIFT = 21, /* Three bits: an enum stream. */
    PROBE_SITE_PART_SHIFT = 26,   /* Six bits. A record whose part is not 0 is dropped if the one before it was. */
};

/* The site of a position is an instruction's index, or this for lanes that leave. */
enum {
    PROBE_SITE_NOWHERE = -1,
};

/* A site has no bits to spare, so these take values that its fields have left. */
enum {
    PROBE_KIND_TRIMMED_LOAD = 3, /* As ACCESS_TRIMMED. */
    PROBE_WIDTH_OF_COPY = 7,
};
