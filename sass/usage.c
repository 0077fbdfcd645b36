/* One pass over a kernel's instructions, to see which registers and scoreboards it names. */
#include "sass/usage.h"

#include <string.h>

#include "common/macros.h"
#include "sass/encodings.h"

struct scoreboard_tally {
    uint64_t waits[SASS_NO_SCOREBOARD + 1]; /* What a probe's waiting for each would cost, in no unit. */
    unsigned counted;                       /* A bit for each that a DEPBAR compares with a number. */
};

bool usage_names_stack_pointer(const struct sass_instruction *instruction, bool written)
{
    for (int i = 0; i < instruction->operand_count; i++) {
        const struct sass_operand *operand = &instruction->operands[i];
        if (operand->file == SASS_FILE_REGISTER && operand->written == written &&
            (bit_range(operand->first, operand->count) >> SASS_STACK_POINTER & 1))
            return true;
    }
    return false;
}

int usage_user_bank_address_byte(const struct sass_arch *arch, const struct sass_instruction *instruction)
{
    uint32_t within = instruction->constant_offset - arch->encodings->user_bank_address_offset;
    return instruction->constant_bank == 0 && within < sizeof(uint64_t) ? (int)within : -1;
}

static bool loads_stack_top(const struct sass_arch *arch, const struct sass_instruction *instruction)
{
    return instruction->constant_bank == 0 &&
           instruction->constant_offset == (int32_t)arch->encodings->stack_top_offset &&
           usage_names_stack_pointer(instruction, true);
}

static bool reads_other_registers(const struct sass_instruction *instruction)
{
    for (const struct sass_operand *at = instruction->operands; at < instruction->operands + instruction->operand_count;
         at++)
        if (!at->written &&
            (at->file == SASS_FILE_UNIFORM || (at->file == SASS_FILE_REGISTER && at->first != SASS_STACK_POINTER)))
            return true;
    return false;
}

bool usage_misaligns_stack(const struct cfg *cfg, const struct sass_instruction *instruction)
{
    if (!usage_names_stack_pointer(instruction, true) || !reads_other_registers(instruction))
        return false;
    const struct sass_instruction *next = instruction + 1, *end = cfg->instructions + cfg->instruction_count;
    while (next < end && next[-1].flow == SASS_FLOW_NEXT && !usage_names_stack_pointer(next, false))
        next++;
    return next < end && usage_names_stack_pointer(next, false) && strcmp(next->mnemonic, "LOP3") == 0;
}

/*
 * Compiled code loads R1 first, and then moves it to make a frame. Only code that has read R1 can also restore it from
 * another register: after any other write, R1 may hold anything.
 */
static void survey_stack(const struct cfg *cfg, struct usage *usage)
{
    bool is_loaded = false, is_read = false;
    unsigned moves = 0;
    usage->keeps_stack_pointer = true;
    for (const struct sass_instruction *at = cfg->instructions; at < cfg->instructions + cfg->instruction_count; at++) {
        is_read |= is_loaded && usage_names_stack_pointer(at, false);
        if (!usage_names_stack_pointer(at, true))
            continue;
        if (loads_stack_top(cfg->arch, at)) {
            is_loaded = true;
            continue;
        }
        usage->keeps_stack_pointer &= is_read;
        usage->has_dynamic_stack |= ++moves > 1 || reads_other_registers(at);
    }
}

static void note_operand(struct usage *usage, struct scoreboard_tally *tally, const struct sass_operand *operand,
                         unsigned traits)
{
    uint64_t bits = bit_range(operand->first, operand->count);
    switch (operand->file) {
    case SASS_FILE_REGISTER:
        usage->register_end = MAX(usage->register_end, (unsigned)operand->first + operand->count);
        usage->async_registers |= traits & SASS_TRAIT_ASYNC_REGISTERS ? bits : 0;
        break;
    case SASS_FILE_UNIFORM:
        usage->uniforms |= bits ?: bit_range(63, 1);
        break;
    case SASS_FILE_PREDICATE:
        usage->predicates |= bits;
        break;
    case SASS_FILE_UNIFORM_PREDICATE:
        usage->uniform_predicates |= bits;
        break;
    case SASS_FILE_SCOREBOARD:
        tally->counted |= bits;
        break;
    case SASS_FILE_BARRIER:
        break;
    }
}

/* Sharing one that a DEPBAR counts can only make that wait for longer, but a probe's wait would drain a pipeline. */
static uint64_t cost_of_sharing(const struct scoreboard_tally *tally, unsigned scoreboard)
{
    return (uint64_t)(tally->counted >> scoreboard & 1) << 63 | tally->waits[scoreboard];
}

static unsigned quietest_scoreboard(const struct scoreboard_tally *tally)
{
    unsigned best = 0;
    for (unsigned i = 1; i < SASS_SCOREBOARDS; i++)
        if (cost_of_sharing(tally, i) <= cost_of_sharing(tally, best))
            best = i;
    return best;
}

static bool comes_from_afar(const struct sass_instruction *instruction)
{
    return instruction->memory != SASS_MEMORY_NONE &&
           (instruction->memory == SASS_MEMORY_UNDECODED ? strncmp(instruction->mnemonic, "LDSM", 4) != 0
                                                         : instruction->access.space != MEMORY_SHARED);
}

static void note_instruction(struct usage *usage, struct scoreboard_tally *tally,
                             const struct sass_instruction *instruction, uint32_t loop_depth)
{
    const unsigned far_wait = 256, trips_shift = 3, deepest = 4;
    uint64_t runs = UINT64_C(1) << MIN(loop_depth, deepest) * trips_shift;
    for (int i = 0; i < instruction->operand_count; i++)
        note_operand(usage, tally, &instruction->operands[i], instruction->traits);
    tally->waits[sass_get(instruction->word, SASS_WRITE_SCOREBOARD)] +=
        comes_from_afar(instruction) ? runs * far_wait : runs;
    tally->waits[sass_get(instruction->word, SASS_READ_SCOREBOARD)] += runs;
    usage->traits |= instruction->traits;
    usage->calls_out |= sass_calls_out(instruction);
}

struct usage usage_survey_blocks(const struct cfg *cfg, const bool *chosen)
{
    /* Probes use the stack pointer even where the code does not. */
    struct usage usage = { .register_end = chosen ? SASS_STACK_POINTER + 1 : 0 };
    survey_stack(cfg, &usage);
    struct scoreboard_tally tally = { 0 };
    for (uint32_t block = 0; block < cfg->block_count; block++)
        for (uint32_t i = 0; (!chosen || chosen[block]) && i < cfg->blocks[block].length; i++)
            note_instruction(&usage, &tally, &cfg->instructions[cfg->blocks[block].first + i],
                             cfg->blocks[block].call_loop_depth);
    usage.quiet_scoreboard = quietest_scoreboard(&tally);
    return usage;
}

struct usage usage_survey(const struct cfg *cfg)
{
    return usage_survey_blocks(cfg, NULL);
}

static bool polls(const struct sass_encodings *encodings, const struct sass_instruction *at)
{
    return at->memory == SASS_MEMORY_DECODED && at->access.kind != MEMORY_STORE &&
           (at->access.space == MEMORY_GLOBAL || at->access.space == MEMORY_GENERIC) &&
           sass_get(at->word, SASS_WRITE_SCOREBOARD) != SASS_NO_SCOREBOARD &&
           sass_get(at->word, encodings->memory_order) >= encodings->least_strong_order;
}

bool usage_may_poll(const struct cfg *cfg)
{
    for (const struct cfg_block *block = cfg->blocks; block < cfg->blocks + cfg->block_count; block++)
        for (uint32_t i = 0; block->call_loop_depth && i < block->length; i++)
            if (polls(cfg->arch->encodings, &cfg->instructions[block->first + i]))
                return true;
    return false;
}
