/*
 * Appends instructions to a code section. Each gets a stall long enough for the next to use its result, and those
 * that finish late set the writer's one scoreboard. The first error sticks, and sass_writer_finish reports it.
 */
#pragma once

#include "common/bytes.h"
#include "sass/decoder.h"
#include "sass/encodings.h"

struct sass_writer {
    const struct sass_arch *arch;
    unsigned scoreboard;
    unsigned wait_mask; /* For the next instruction. */
    struct buffer code;
    int error;
};

/* The section starts as a copy of `code`. */
void sass_writer_init(struct sass_writer *writer, const struct sass_arch *arch, struct bytes code, unsigned scoreboard);
void sass_writer_release(struct sass_writer *writer);

/* Pads the section, since the GPU fetches past the last instruction. */
int sass_writer_finish(struct sass_writer *writer);

/* The pc of the next instruction. */
uint32_t sass_here(const struct sass_writer *writer);

sass_word sass_read(const struct sass_writer *writer, uint32_t pc);
void sass_replace(struct sass_writer *writer, uint32_t pc, sass_word word);
void sass_patch(struct sass_writer *writer, uint32_t pc, struct sass_field field, uint64_t value);

/* Appends a word that has its own stall and scoreboards. */
void sass_append(struct sass_writer *writer, sass_word word);

sass_word sass_encode(const struct sass_writer *writer, enum sass_op op, const int64_t operands[SASS_OP_OPERANDS]);

#define SASS_ENCODE(writer, op, ...) sass_encode(writer, op, (const int64_t[SASS_OP_OPERANDS]){ __VA_ARGS__ })
#define SASS_EMIT(writer, op, ...) sass_append(writer, SASS_ENCODE(writer, op, __VA_ARGS__))

/* For an instruction whose result the next does not use. */
#define SASS_EMIT_OVERLAPPED(writer, op, ...) \
    sass_append(writer, sass_with_stall(SASS_ENCODE(writer, op, __VA_ARGS__), 2))

sass_word sass_with_stall(sass_word word, unsigned cycles);

/* Guards the instruction just appended. */
void sass_guard_last(struct sass_writer *writer, struct sass_predicate guard);

static inline struct sass_predicate sass_when(unsigned predicate)
{
    return (struct sass_predicate){ .index = predicate };
}

static inline struct sass_predicate sass_unless(unsigned predicate)
{
    return (struct sass_predicate){ .index = predicate, .negated = true };
}

/* Makes the next instruction wait for the scoreboards in `mask`, or for the writer's own. */
void sass_wait_for(struct sass_writer *writer, unsigned mask);
void sass_wait(struct sass_writer *writer);

/* The same, if `op` finishes late on this architecture. */
void sass_wait_if_late(struct sass_writer *writer, enum sass_op op);

void sass_pause(struct sass_writer *writer, unsigned cycles);

/* Appends OP_BRANCH or OP_CALL, and returns its pc. */
uint32_t sass_jump(struct sass_writer *writer, enum sass_op op, uint32_t target);

/* Appends a branch for sass_land, which is taken if the predicate is false. All lanes must agree on that. */
uint32_t sass_skip_unless(struct sass_writer *writer, unsigned predicate);

/* Aims the jump at `pc` at the next instruction. */
void sass_land(struct sass_writer *writer, uint32_t pc);

/* Appends a call, and makes the OP_MOVE_VALUE at `return_pc_move` give the pc that follows it. */
void sass_call(struct sass_writer *writer, uint32_t target, uint32_t return_pc_move);

/* Returns to the pc in this pair of registers. */
void sass_return(struct sass_writer *writer, unsigned pair);
