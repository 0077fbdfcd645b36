/* Moves instructions out of a kernel into trampolines. Every other instruction keeps its pc. */
#pragma once

#include "sass/cubin_edit.h"
#include "sass/writer.h"

/*
 * Replaces the instruction with a branch to the writer's end, and returns its word for relocator_move.
 * The probes that run before it go in between.
 */
sass_word relocator_divert(struct sass_writer *writer, const struct sass_instruction *instruction);

/* Appends `word`, the instruction as it now reads, so that it does what it did in its own place. */
void relocator_move(struct sass_writer *writer, struct cubin_edit *edit, const struct sass_instruction *instruction,
                    sass_word word);

/* Ends a trampoline whose last moved instruction was `last`. */
void relocator_return(struct sass_writer *writer, const struct sass_instruction *last);
