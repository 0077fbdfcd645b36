/* The code that works out, before a memory instruction, which lanes it moves data for, and where. Both overwrite P0. */
#pragma once

#include "sass/loan.h"
#include "sass/transfers.h"

/* Leaves 1 or 0 in the register `enabled`. The predicates must still be the kernel's. It may overwrite the pair
 * `scratch`. */
void transfer_emit_enabled(struct sass_writer *writer, const struct sass_instruction *instruction,
                           const struct sass_transfer *transfer, unsigned enabled, unsigned scratch);

/* Leaves the address in `pair`, as a probe_input has it. The instruction's wait mask must have been waited for. */
void transfer_emit_address(const struct loan *loan, struct sass_writer *writer, const struct sass_transfer *transfer,
                           unsigned pair);
