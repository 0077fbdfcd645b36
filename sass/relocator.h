/*
 * Copies a kernel's instructions, in order, to the end of its section. Each that control can come to leaves a branch
 * to its copy behind, since return addresses and jump tables are plain numbers.
 */
#pragma once

#include "sass/cfg.h"
#include "sass/cubin_edit.h"
#include "sass/writer.h"

/* Where an instruction has gone. */
struct relocation_place {
    uint32_t entry_pc; /* Of the probes before it. */
    uint32_t pc;
};

struct relocator {
    const struct cfg *cfg;
    struct sass_writer *writer;
    struct cubin_edit *edit;
    struct relocation_place *places; /* One for each instruction, zeroed. */
};

/*
 * Replaces the instruction with a branch to the writer's end, and returns its word for relocator_move.
 * The probes that run before it go in between.
 */
sass_word relocator_divert(const struct relocator *relocator, const struct sass_instruction *instruction);

/* Appends `word`, the instruction as it now reads, so that it does what it did in its own place. */
void relocator_move(const struct relocator *relocator, const struct sass_instruction *instruction, sass_word word);

/* Whether anything has been appended since the instruction's copy. */
bool relocator_is_followed(const struct relocator *relocator, const struct sass_instruction *instruction);

/* Once all have moved, aims branches and calls straight at the copies. */
void relocator_finish(const struct relocator *relocator);
