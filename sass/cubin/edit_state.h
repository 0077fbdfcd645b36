/* The inside of an edit, and the steps that make it up. Each step returns an error and describes it in `why`. */
#pragma once

#include <errno.h>

#include "sass/cubin/elf_draft.h"
#include "sass/cubin/index.h"
#include "sass/cubin_edit.h"

#define NOT_MOVED UINT32_MAX

struct binding {
    bool is_bound;
    uint64_t address;
};

struct cubin_edit {
    const struct cubin *cubin;
    struct cubin_function kernel;
    uint32_t code_section;
    struct elf_draft draft;

    /* Moves and bindings wait for the finish: there are many of them, and they need the final code. */
    uint32_t *moved_to; /* For each original instruction, its new pc or NOT_MOVED. */
    uint32_t instruction_count;
    uint64_t moved_end;       /* The code must reach this far. */
    struct binding *bindings; /* For each symbol. */

    int error;
    struct failure why;
};

static inline int edit_out_of_memory(struct cubin_edit *edit)
{
    return FAIL(&edit->why, -ENOMEM, "out of memory");
}

int edit_add_parameter(struct cubin_edit *edit, uint32_t size_bytes, struct cubin_parameter *out);
int edit_raise_registers(struct cubin_edit *edit, unsigned registers);
int edit_grow_stack(struct cubin_edit *edit, uint32_t extra_bytes);
int edit_apply_moves(struct cubin_edit *edit);
int edit_apply_bindings(struct cubin_edit *edit);
