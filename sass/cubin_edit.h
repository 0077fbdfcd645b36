/* Makes a changed copy of a cubin, in which one kernel differs. */
#pragma once

#include "sass/cubin.h"

/* The first error sticks, and cubin_edit_finish reports it, so the calls between need no checks. */
struct cubin_edit;

int cubin_edit_begin(const struct cubin *cubin, const struct cubin_function *kernel, struct cubin_edit **out);
void cubin_edit_free(struct cubin_edit *edit);
DEFINE_AUTO(struct cubin_edit *, cubin_edit_free)

/* The code may only grow. */
void cubin_edit_set_code(struct cubin_edit *edit, struct bytes code);

/*
 * Makes the relocations and attributes that name the instruction at `from_pc` name `to_pc`. Each instruction of the
 * original code can move once, before or after the code is set. What leads to `from_pc` still leads there.
 */
void cubin_edit_move_instruction(struct cubin_edit *edit, uint32_t from_pc, uint32_t to_pc);

/* Never lowers the count, which also covers callees in other sections. */
void cubin_edit_set_registers(struct cubin_edit *edit, unsigned registers);

/* A stack of CUBIN_UNKNOWN_STACK stays so, and gets what the context's limit gives it. */
void cubin_edit_grow_stack(struct cubin_edit *edit, uint32_t extra_bytes);

struct cubin_parameter {
    uint32_t offset;      /* Among the kernel's parameters. */
    uint32_t bank_offset; /* In constant bank 0. */
};

/* Adds a last parameter, aligned to 8 bytes. */
struct cubin_parameter cubin_edit_add_parameter(struct cubin_edit *edit, uint32_t size_bytes);

/* Makes all code reach a global variable at `address`, and so not at the copy that the new module would get. */
void cubin_edit_bind_variable(struct cubin_edit *edit, const struct cubin_variable *variable, uint64_t address);

/* Writes the new image into the empty `out`. -ENOTSUP means a sound cubin that we cannot change in this way. */
int cubin_edit_finish(struct cubin_edit *edit, struct buffer *out, struct failure *why);
