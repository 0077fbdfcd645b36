/* Gives a scoreboard to each of the kernel's instructions that may still be using what a loan saves. */
#include "sass/loan.h"

static bool overlaps(const struct sass_operand *operand, unsigned first, unsigned count)
{
    return operand->first < first + count && first < (unsigned)operand->first + operand->count;
}

static bool is_saved(const struct loan *loan, const struct sass_operand *operand)
{
    switch (operand->file) {
    case SASS_FILE_REGISTER:
        return loan->saves_registers && overlaps(operand, loan->first_register, loan->register_count);
    case SASS_FILE_UNIFORM:
        return loan->saves_uniforms && overlaps(operand, loan->first_uniform, loan->needs.uniforms);
    case SASS_FILE_PREDICATE:
        return loan->saves_predicates && operand->written; /* A predicate is read as the instruction issues. */
    case SASS_FILE_UNIFORM_PREDICATE:
        return loan->saves_uniform_predicates && operand->written;
    default:
        return false;
    }
}

static void expose_operand(struct loan *loan, struct sass_writer *writer, const struct sass_instruction *instruction,
                           const struct sass_operand *operand)
{
    if (!operand->written && (instruction->traits & SASS_TRAIT_READS_AT_ISSUE))
        return;
    sass_word word = sass_read(writer, instruction->pc);
    unsigned scoreboard = sass_get(word, SASS_WRITE_SCOREBOARD);
    if (!operand->written && sass_get(word, SASS_READ_SCOREBOARD) != SASS_NO_SCOREBOARD)
        scoreboard = sass_get(word, SASS_READ_SCOREBOARD);
    if (scoreboard == SASS_NO_SCOREBOARD && (instruction->traits & SASS_TRAIT_SCOREBOARDED)) {
        scoreboard = writer->scoreboard;
        sass_patch(writer, instruction->pc, operand->written ? SASS_WRITE_SCOREBOARD : SASS_READ_SCOREBOARD,
                   scoreboard);
    }
    loan->pending_scoreboards |= 1U << scoreboard & SASS_ALL_SCOREBOARDS;
}

static void expose_saved_operands(struct loan *loan, struct sass_writer *writer,
                                  const struct sass_instruction *instruction)
{
    for (int i = 0; i < instruction->operand_count; i++)
        if (is_saved(loan, &instruction->operands[i]))
            expose_operand(loan, writer, instruction, &instruction->operands[i]);
}

void loan_expose_late_operands(struct loan *loan, const struct cfg *cfg, struct sass_writer *writer)
{
    for (const struct sass_instruction *at = cfg->instructions; at < cfg->instructions + cfg->instruction_count; at++) {
        expose_saved_operands(loan, writer, at);
        /* The compiler lets nothing run while the warp's registers are being resized. */
        if (at->traits & SASS_TRAIT_RESIZES_REGISTERS)
            loan->pending_scoreboards |= 1U << sass_get(at->word, SASS_WRITE_SCOREBOARD) & SASS_ALL_SCOREBOARDS;
    }
    if (loan->needs.compiled)
        loan->pending_scoreboards = SASS_ALL_SCOREBOARDS;
}

void loan_expose_instruction(const struct sass_instruction *instruction, struct sass_writer *writer)
{
    struct loan everything = { .needs.uniforms = writer->arch->uniform_zero,
                               .register_count = SASS_RZ,
                               .saves_registers = true,
                               .saves_uniforms = true,
                               .saves_predicates = true };
    expose_saved_operands(&everything, writer, instruction);
}

void loan_expose_every_late_operand(const struct cfg *cfg, struct sass_writer *writer)
{
    for (uint32_t i = 0; i < cfg->instruction_count; i++)
        loan_expose_instruction(&cfg->instructions[i], writer);
}
