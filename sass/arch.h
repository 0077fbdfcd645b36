/* Everything that differs between GPU architectures. Each has a folder under arch/. */
#pragma once

#include <stdint.h>

struct sass_arch {
    const char *name;      /* "sm_90" */
    unsigned sm;           /* 90 */
    unsigned uniform_zero; /* URZ, which is also how many uniform registers there are. */
    const struct sass_decoder_tables *decoder;
    const struct sass_encodings *encodings;
};

/* Returns NULL for an architecture that we cannot rewrite. */
const struct sass_arch *sass_arch_find(unsigned sm);
