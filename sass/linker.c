/* Checks a compiled probe once, and copies it into each twin with its registers, stack and parameter moved. */
#include "sass/linker.h"

#include <errno.h>
#include <stddef.h>

#include "common/macros.h"
#include "sass/probe_abi.h"

enum {
    STACK_ALIGNMENT = 8,
    RETURN_PAIR = 2,
};

struct compiled_probe {
    struct cubin *cubin;
    struct cfg *cfg;
    struct probe_needs needs;
    unsigned first_uniform;
};

static bool is_local_access(const struct sass_instruction *instruction)
{
    return instruction->memory == SASS_MEMORY_DECODED && instruction->access.space == MEMORY_LOCAL;
}

static bool is_input(const struct sass_access *access)
{
    return access->base == SASS_RZ && (size_t)access->offset + access->width_bytes <= sizeof(struct probe_input);
}

static bool breaks_rules(const struct sass_arch *arch, const struct sass_instruction *instruction)
{
    for (int i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].file == SASS_FILE_BARRIER)
            return true;
    if (is_local_access(instruction)) {
        const struct sass_access *access = &instruction->access;
        return access->width_bytes > STACK_ALIGNMENT || access->uniform != arch->uniform_zero || access->offset < 0 ||
               (access->base != SASS_STACK_POINTER && !is_input(access));
    }
    if (instruction->memory == SASS_MEMORY_UNDECODED ||
        (instruction->memory == SASS_MEMORY_DECODED && instruction->access.space == MEMORY_SHARED))
        return true;
    if (instruction->flow == SASS_FLOW_EXIT)
        return instruction->conditional;
    if (usage_names_stack_pointer(instruction, false) && !usage_names_stack_pointer(instruction, true))
        return true;
    return instruction->constant_bank > 0 ||
           (instruction->flow != SASS_FLOW_NEXT && instruction->flow != SASS_FLOW_BRANCH);
}

struct probe_needs linker_measure(const struct cfg *cfg, unsigned *first_uniform)
{
    struct usage usage = usage_survey(cfg);
    *first_uniform = usage.uniforms ? __builtin_ctzll(usage.uniforms) & ~1 : 0;
    return (struct probe_needs){
        .registers = usage.register_end,
        .uniforms = usage.uniforms ? 64 - __builtin_clzll(usage.uniforms) - *first_uniform : 0,
        .uniform_predicates = usage.uniform_predicates ? 32 - __builtin_clz(usage.uniform_predicates) : 0,
        .compiled = true,
    };
}

static int measure(struct compiled_probe *probe, struct failure *why)
{
    const struct cfg *cfg = probe->cfg;
    uint32_t frame_bytes = 0, exits = 0;
    for (const struct sass_instruction *at = cfg->instructions; at < cfg->instructions + cfg->instruction_count; at++) {
        exits += at->flow == SASS_FLOW_EXIT;
        if (exits > 1 || breaks_rules(cfg->arch, at))
            return FAIL(why, -ENOTSUP,
                        "the probe's %s at %#x parts the lanes, calls, or uses memory that a probe cannot",
                        at->mnemonic, at->pc);
        if (is_local_access(at) && at->access.base == SASS_STACK_POINTER)
            frame_bytes = MAX(frame_bytes, (uint32_t)at->access.offset + at->access.width_bytes);
    }
    probe->needs = linker_measure(cfg, &probe->first_uniform);
    probe->needs.registers = MAX(probe->needs.registers, LINKER_LEAST_REGISTERS);
    probe->needs.local_bytes = sizeof(struct probe_input) + frame_bytes;
    return 0;
}

int compiled_probe_open(struct bytes image, const char *name, struct compiled_probe **out, struct failure *why)
{
    AUTO(compiled_probe_free) struct compiled_probe *probe = calloc(1, sizeof *probe);
    if (!probe)
        return FAIL(why, -ENOMEM, "out of memory");
    struct cubin_function function;
    int err = cubin_open(image, &probe->cubin, why);
    if (!err)
        err = cubin_find_function(probe->cubin, name, &function, why);
    if (!err)
        err = cfg_build(probe->cubin, &function, &probe->cfg, why);
    if (!err)
        err = measure(probe, why);
    if (!err)
        *out = TAKE(probe);
    return err;
}

void compiled_probe_free(struct compiled_probe *probe)
{
    if (!probe)
        return;
    cfg_free(probe->cfg);
    cubin_free(probe->cubin);
    free(probe);
}

struct probe_needs compiled_probe_needs(const struct compiled_probe *probe)
{
    return probe->needs;
}

static unsigned renamed(const struct loan *loan, unsigned first_uniform, const struct sass_operand *operand)
{
    switch (operand->file) {
    case SASS_FILE_REGISTER:
        return operand->first + loan->first_register;
    case SASS_FILE_UNIFORM:
        return operand->first - first_uniform + loan->first_uniform;
    case SASS_FILE_UNIFORM_PREDICATE:
        return operand->first + loan->first_uniform_predicate;
    default:
        return operand->first;
    }
}

sass_word linker_rename(const struct sass_instruction *instruction, const struct loan *loan, unsigned first_uniform)
{
    sass_word word = instruction->word;
    for (int i = 0; i < instruction->operand_count; i++) {
        const struct sass_operand *operand = &instruction->operands[i];
        unsigned name = renamed(loan, first_uniform, operand);
        word = sass_set(word, operand->field, operand->complemented ? ~name : name);
    }
    return word;
}

/* The probe's local memory lies below the kernel's stack pointer: its input, then its frame. */
static sass_word move_local_access(const struct sass_encodings *encodings, const struct loan *loan,
                                   const struct sass_access *access, sass_word word)
{
    int32_t start = loan->local_offset + (access->base == SASS_RZ ? 0 : (int32_t)sizeof(struct probe_input));
    word = sass_set(word, encodings->local_base, SASS_STACK_POINTER);
    return sass_set(word, encodings->local_offset, start + access->offset);
}

static sass_word translate(const struct compiled_probe *probe, const struct loan *loan, uint32_t argument_offset,
                           const struct sass_writer *writer, const struct sass_instruction *instruction)
{
    const struct sass_encodings *encodings = writer->arch->encodings;
    sass_word word = linker_rename(instruction, loan, probe->first_uniform);
    if (is_local_access(instruction))
        word = move_local_access(encodings, loan, &instruction->access, word);
    if (instruction->constant_bank == 0 && instruction->constant_offset >= (int32_t)encodings->parameters_offset)
        word = sass_move_constant(writer->arch, word,
                                  instruction->constant_offset - encodings->parameters_offset + argument_offset);
    /* A kernel's last stores are never waited for, but this code returns. */
    if ((instruction->traits & SASS_TRAIT_SCOREBOARDED) && !sass_has_result(instruction) &&
        sass_get(word, SASS_READ_SCOREBOARD) == SASS_NO_SCOREBOARD)
        word = sass_set(word, SASS_READ_SCOREBOARD, writer->scoreboard);
    return word;
}

/* Another instruction in the place of `old`, with its guard, waits and stall. */
static sass_word in_place_of(const struct sass_instruction *old, sass_word word)
{
    const struct sass_field kept[] = { SASS_GUARD, SASS_GUARD_NEGATED, SASS_WAIT_MASK, SASS_STALL, SASS_KEEP_WARP };
    for (size_t i = 0; i < LENGTH_OF(kept); i++)
        word = sass_set(word, kept[i], sass_get(old->word, kept[i]));
    return word;
}

static void emit_return(const struct loan *loan, struct sass_writer *writer)
{
    unsigned pair = loan->first_register + RETURN_PAIR;
    sass_pause(writer, SASS_LONGEST_LATENCY);
    sass_wait_for(writer, SASS_ALL_SCOREBOARDS);
    SASS_EMIT(writer, OP_LOAD_LOCAL_PAIR, pair, loan->local_offset + (int)offsetof(struct probe_input, return_pc));
    sass_wait(writer);
    sass_return(writer, pair);
}

uint32_t compiled_probe_link(const struct compiled_probe *probe, const struct loan *loan, uint32_t argument_offset,
                             struct sass_writer *writer)
{
    const struct cfg *cfg = probe->cfg;
    uint32_t start = sass_here(writer), end = start + cfg->instruction_count * SASS_WORD_BYTES;
    for (const struct sass_instruction *at = cfg->instructions; at < cfg->instructions + cfg->instruction_count; at++) {
        sass_word word;
        if (usage_names_stack_pointer(at, true))
            word = in_place_of(at, SASS_ENCODE(writer, OP_NOP, 0));
        else if (at->flow == SASS_FLOW_EXIT)
            word = sass_retarget(cfg->arch, in_place_of(at, SASS_ENCODE(writer, OP_BRANCH, 0)), sass_here(writer), end);
        else
            word = translate(probe, loan, argument_offset, writer, at);
        /* No operand is kept for reuse, since the instruction that wanted it may be gone. */
        sass_append(writer, sass_set(word, SASS_REUSE, 0));
    }
    emit_return(loan, writer);
    return start;
}
