/* The order in which a flattened hook offers its blocks to the lanes. */
#pragma once

#include "sass/cfg.h"

/*
 * Appends to `order` the uint32_t index of each block that can be reached. Callees come first, a loop before what
 * follows it, and a block after all that lead to it other than round a loop. So if the earliest block that some lane
 * waits for always runs next, lanes join again as soon as they can. Returns 0 or -ENOMEM.
 */
int block_order_find(const struct cfg *cfg, struct buffer *order);

/* Whether it is a branch that is only taken when the lanes have parted, which they never do. */
bool block_order_ignores(const struct sass_instruction *instruction);
