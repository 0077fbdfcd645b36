/* The code at a memory instruction that works out each lane's address, and calls a compiled probe with it. */
#pragma once

#include "sass/loan.h"

/* Whether the instruction may touch memory when it runs. */
bool access_probe_matters(const struct sass_instruction *instruction);

/* Whether it does, and its addresses can be told. */
bool access_probe_handles(const struct sass_arch *arch, const struct sass_instruction *instruction);

/* `probe_pc` is where compiled_probe_link put the probe, for the same loan. */
void access_probe_emit(const struct loan *loan, uint32_t probe_pc, struct sass_writer *writer,
                       const struct sass_instruction *instruction);
