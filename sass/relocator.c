/* Trampolines: a branch out, the displaced instruction re-aimed, and a branch back. */
#include "sass/relocator.h"

#include "common/macros.h"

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

/*
 * Takes `distance` from the address that an LEPC gave. No register or predicate is free to hold the borrow, so it
 * passes through the top bit of the high half, which no address has.
 */
static void correct_address(struct sass_writer *writer, sass_word word, uint32_t distance)
{
    struct sass_operand result[SASS_MAX_OPERANDS];
    sass_list_data(writer->arch, word, result);
    unsigned low = result->first, high = low + 1;
    uint32_t top = UINT32_C(1) << 31;
    const sass_word steps[] = {
        SASS_ENCODE(writer, OP_LOGIC_VALUE, high, high, top, low, SASS_A | (SASS_B & ~SASS_C)),
        SASS_ENCODE(writer, OP_OFFSET, low, low, -(int64_t)distance),
        SASS_ENCODE(writer, OP_LOGIC_VALUE, high, high, top, low, SASS_A & (~SASS_B | SASS_C)),
        SASS_ENCODE(writer, OP_ADD_SIGN, high, high, high),
        SASS_ENCODE(writer, OP_AND_VALUE, high, high, ~top),
    };
    sass_pause(writer, SASS_LONGEST_LATENCY);
    for (size_t i = 0; i < LENGTH_OF(steps) && low != SASS_RZ; i++) {
        sass_append(writer, steps[i]);
        sass_guard_last(writer, (struct sass_predicate){ .index = sass_get(word, SASS_GUARD),
                                                         .negated = sass_get(word, SASS_GUARD_NEGATED) });
    }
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
    if (instruction->traits & SASS_TRAIT_OWN_ADDRESS)
        correct_address(writer, instruction->word, pc - instruction->pc);
}

void relocator_return(struct sass_writer *writer, const struct sass_instruction *last)
{
    bool leaves = last->flow == SASS_FLOW_BRANCH || last->flow == SASS_FLOW_EXIT || last->flow == SASS_FLOW_RETURN;
    if (!leaves || last->conditional)
        sass_jump(writer, OP_BRANCH, last->pc + SASS_WORD_BYTES);
}
