/* What a memory instruction moves, as the records that `accesses` makes of it. A copy has one for each side. */
#pragma once

#include "sass/decoder.h"

enum {
    SASS_MAX_TRANSFERS = 2,
};

enum sass_lanes {
    SASS_LANES_ALL,
    SASS_LANES_FIRST_ACTIVE, /* A uniform instruction runs once for the warp. */
    SASS_LANES_BELOW_8 = 8,  /* Only these lanes name a row of a matrix. */
    SASS_LANES_BELOW_16 = 16,
};

/* The operands of a bulk or tensor copy. All are uniform registers, or the architecture's `uniform_zero`. */
struct sass_copy {
    uint32_t form;      /* As in probe_copy, and never 0. */
    uint8_t extent;     /* Likewise. */
    uint8_t descriptor; /* A pair. */
    uint8_t coordinates;
};

struct sass_transfer {
    struct sass_access access; /* A copy has no `width_bytes`. */
    enum sass_lanes lanes;
    bool spans_cluster; /* The bits above a shared address's 24 are the rank of the block that it lies in. */
    bool is_trimmed;    /* As ACCESS_TRIMMED. */
    struct sass_copy copy;
};

/* Returns how many it wrote, in the order that the data goes: 0 if the instruction's addresses cannot be told. */
unsigned sass_transfers_find(const struct sass_arch *arch, const struct sass_instruction *instruction,
                             struct sass_transfer out[SASS_MAX_TRANSFERS]);
