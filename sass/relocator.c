/* Trampolines: a branch out, the displaced instruction re-aimed, and a branch back. */
#include "sass/relocator.h"

sass_word relocator_divert(struct sass_writer *writer, const struct sass_instruction *instruction)
{
    uint32_t pc = instruction->pc;
    /* An operand kept for reuse would not survive the probe. */
    if (pc)
        sass_patch(writer, pc - SASS_WORD_BYTES, SASS_REUSE, 0);
    sass_word word = sass_read(writer, pc);
    sass_replace(writer, pc, sass_retarget(writer->arch, SASS_ENCODE(writer, OP_BRANCH, 0), pc, sass_here(writer)));
    return word;
}

void relocator_move(struct sass_writer *writer, struct cubin_edit *edit, const struct sass_instruction *instruction,
                    sass_word word)
{
    /* A probe's last wait must not fall to an instruction of the kernel's, which might be one that cannot wait. */
    if (writer->wait_mask)
        sass_pause(writer, 1);
    uint32_t pc = sass_here(writer);
    if (instruction->has_target)
        word = sass_retarget(writer->arch, word, pc, instruction->target);
    cubin_edit_move_instruction(edit, instruction->pc, pc);
    sass_append(writer, sass_set(word, SASS_REUSE, 0));
}

void relocator_return(struct sass_writer *writer, const struct sass_instruction *last)
{
    bool leaves = last->flow == SASS_FLOW_BRANCH || last->flow == SASS_FLOW_EXIT || last->flow == SASS_FLOW_RETURN;
    if (!leaves || last->conditional)
        sass_jump(writer, OP_BRANCH, last->pc + SASS_WORD_BYTES);
}
