/* Whatever an instruction says about its own place, or about its neighbours, is made true again for its copy. */
#include "sass/relocator.h"

#include "common/macros.h"

enum {
    /* How many instructions may pass before a kept operand is used. Up to 14 were seen in cuBLAS. */
    REUSE_REACH = 24,
};

static struct relocation_place *place_of(const struct relocator *relocator, uint32_t pc)
{
    return &relocator->places[pc / SASS_WORD_BYTES];
}

sass_word relocator_divert(const struct relocator *relocator, const struct sass_instruction *instruction)
{
    struct sass_writer *writer = relocator->writer;
    uint32_t pc = instruction->pc;
    sass_word word = sass_read(writer, pc);
    place_of(relocator, pc)->entry_pc = sass_here(writer);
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

bool relocator_is_followed(const struct relocator *relocator, const struct sass_instruction *instruction)
{
    return place_of(relocator, instruction->pc)->pc + SASS_WORD_BYTES != sass_here(relocator->writer);
}

/* A probe may write a register whose old value is kept for reuse. */
static void drop_kept_operands(const struct relocator *relocator, uint32_t end_pc)
{
    for (uint32_t pc = end_pc - MIN(end_pc, REUSE_REACH * SASS_WORD_BYTES); pc < end_pc; pc += SASS_WORD_BYTES)
        sass_patch(relocator->writer, place_of(relocator, pc)->pc, SASS_REUSE, 0);
}

void relocator_move(const struct relocator *relocator, const struct sass_instruction *instruction, sass_word word)
{
    struct sass_writer *writer = relocator->writer;
    /* A probe's last wait must not fall to an instruction of the kernel's, which might be one that cannot wait. */
    if (writer->wait_mask)
        sass_pause(writer, 1);
    if (instruction->pc && relocator_is_followed(relocator, instruction - 1))
        drop_kept_operands(relocator, instruction->pc);
    uint32_t pc = place_of(relocator, instruction->pc)->pc = sass_here(writer);
    if (instruction->has_target)
        word = sass_retarget(writer->arch, word, pc, instruction->target);
    cubin_edit_move_instruction(relocator->edit, instruction->pc, pc);
    sass_append(writer, word);
    if (instruction->traits & SASS_TRAIT_OWN_ADDRESS)
        correct_address(writer, instruction->word, pc - instruction->pc);
}

/* Any other target is a number that the program may compute with, or where a BSSY says that lanes will meet. */
static void shorten_jump(const struct relocator *relocator, const struct sass_instruction *jump)
{
    struct sass_writer *writer = relocator->writer;
    bool is_direct = jump->flow == SASS_FLOW_BRANCH || jump->flow == SASS_FLOW_CALL;
    if (!is_direct || (uint64_t)jump->target / SASS_WORD_BYTES >= relocator->cfg->instruction_count)
        return;
    uint32_t pc = place_of(relocator, jump->pc)->pc, target = place_of(relocator, jump->target)->entry_pc;
    sass_replace(writer, pc, sass_retarget(writer->arch, sass_read(writer, pc), pc, target));
}

void relocator_finish(const struct relocator *relocator)
{
    const struct cfg *cfg = relocator->cfg;
    /* Whatever runs past the last instruction, as after a trap, comes where it would have. */
    sass_jump(relocator->writer, OP_BRANCH, cfg->instruction_count * SASS_WORD_BYTES);
    for (uint32_t i = 0; i < cfg->instruction_count; i++)
        shorten_jump(relocator, &cfg->instructions[i]);
}
