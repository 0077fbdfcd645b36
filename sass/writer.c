/* Builds instruction words from an architecture's forms, and keeps the growing section. */
#include "sass/writer.h"

#include <string.h>

#include "common/macros.h"

enum {
    SECTION_ALIGNMENT = 128,
    PREFETCHED_BYTES = 256,
    LONGEST_STALL = 15,
    /* A longer stall cannot be encoded together with SASS_KEEP_WARP. */
    LONGEST_STALL_KEEPING_WARP = 11,
};

void sass_writer_init(struct sass_writer *writer, const struct sass_arch *arch, struct bytes code, unsigned scoreboard)
{
    *writer = (struct sass_writer){ .arch = arch, .scoreboard = scoreboard };
    writer->error = buffer_append(&writer->code, code.data, code.size);
}

void sass_writer_release(struct sass_writer *writer)
{
    buffer_release(&writer->code);
}

int sass_writer_finish(struct sass_writer *writer)
{
    uint32_t end = ALIGN_UP(sass_here(writer) + PREFETCHED_BYTES, SECTION_ALIGNMENT);
    while (!writer->error && sass_here(writer) < end)
        SASS_EMIT(writer, OP_NOP, 0);
    return writer->error;
}

uint32_t sass_here(const struct sass_writer *writer)
{
    return writer->code.size;
}

sass_word sass_read(const struct sass_writer *writer, uint32_t pc)
{
    sass_word word = 0;
    if (!writer->error)
        memcpy(&word, writer->code.data + pc, sizeof word);
    return word;
}

void sass_replace(struct sass_writer *writer, uint32_t pc, sass_word word)
{
    if (!writer->error)
        memcpy(writer->code.data + pc, &word, sizeof word);
}

void sass_patch(struct sass_writer *writer, uint32_t pc, struct sass_field field, uint64_t value)
{
    sass_replace(writer, pc, sass_set(sass_read(writer, pc), field, value));
}

void sass_append(struct sass_writer *writer, sass_word word)
{
    word = sass_set(word, SASS_WAIT_MASK, sass_get(word, SASS_WAIT_MASK) | writer->wait_mask);
    writer->wait_mask = 0;
    if (!writer->error)
        writer->error = buffer_append(&writer->code, &word, sizeof word);
}

sass_word sass_with_stall(sass_word word, unsigned cycles)
{
    return sass_set(sass_set(word, SASS_STALL, cycles), SASS_KEEP_WARP, cycles <= LONGEST_STALL_KEEPING_WARP);
}

sass_word sass_encode(const struct sass_writer *writer, enum sass_op op, const int64_t operands[SASS_OP_OPERANDS])
{
    const struct sass_op_form *form = &writer->arch->encodings->forms[op];
    sass_word word = form->word;
    for (int i = 0; i < SASS_OP_OPERANDS; i++)
        word = sass_set(word, form->operands[i], operands[i]);
    word = sass_set(word, SASS_READ_SCOREBOARD,
                    form->lateness == SASS_READS_LATE ? writer->scoreboard : SASS_NO_SCOREBOARD);
    word = sass_set(word, SASS_WRITE_SCOREBOARD,
                    form->lateness == SASS_WRITES_LATE ? writer->scoreboard : SASS_NO_SCOREBOARD);
    return sass_with_stall(word, form->stall);
}

void sass_guard_last(struct sass_writer *writer, struct sass_predicate guard)
{
    uint32_t pc = sass_here(writer) - SASS_WORD_BYTES;
    sass_patch(writer, pc, SASS_GUARD, guard.index);
    sass_patch(writer, pc, SASS_GUARD_NEGATED, guard.negated);
}

void sass_wait_for(struct sass_writer *writer, unsigned mask)
{
    writer->wait_mask |= mask;
}

void sass_wait(struct sass_writer *writer)
{
    sass_wait_for(writer, 1U << writer->scoreboard);
}

void sass_wait_if_late(struct sass_writer *writer, enum sass_op op)
{
    if (writer->arch->encodings->forms[op].lateness != SASS_ON_TIME)
        sass_wait(writer);
}

void sass_pause(struct sass_writer *writer, unsigned cycles)
{
    for (unsigned stall; cycles; cycles -= stall) {
        stall = MIN(cycles, LONGEST_STALL);
        sass_append(writer, sass_with_stall(SASS_ENCODE(writer, OP_NOP, 0), stall));
    }
}

uint32_t sass_jump(struct sass_writer *writer, enum sass_op op, uint32_t target)
{
    uint32_t pc = sass_here(writer);
    sass_append(writer, sass_retarget(writer->arch, SASS_ENCODE(writer, op, 0), pc, target));
    return pc;
}

uint32_t sass_skip_unless(struct sass_writer *writer, unsigned predicate)
{
    uint32_t pc = sass_jump(writer, OP_BRANCH, 0);
    sass_guard_last(writer, sass_unless(predicate));
    return pc;
}

void sass_land(struct sass_writer *writer, uint32_t pc)
{
    if (!writer->error)
        sass_replace(writer, pc, sass_retarget(writer->arch, sass_read(writer, pc), pc, sass_here(writer)));
}

void sass_call(struct sass_writer *writer, uint32_t target, uint32_t return_pc_move)
{
    sass_jump(writer, OP_CALL, target);
    sass_patch(writer, return_pc_move, writer->arch->encodings->forms[OP_MOVE_VALUE].operands[1], sass_here(writer));
}

void sass_return(struct sass_writer *writer, unsigned pair)
{
    sass_append(writer, sass_retarget(writer->arch, SASS_ENCODE(writer, OP_RETURN, pair), sass_here(writer), 0));
}
