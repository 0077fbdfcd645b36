/* The code at a memory instruction that works out each lane's address, and calls a compiled probe with it. */
#pragma once

#include "sass/decoder.h"

/* Whether the instruction may touch memory when it runs. */
bool access_probe_matters(const struct sass_instruction *instruction);

/* Whether it does, and its addresses can be told. */
bool access_probe_handles(const struct sass_arch *arch, const struct sass_instruction *instruction);

/* Of a `struct caller`. */
extern const struct probe_kind ACCESS_PROBE;
