/* A twin must open and decode, and each of the kernel's instructions must be in the copy. */
#include "tests/fuzz/twin.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "daemon/check_code.h"
#include "injector/catalogue/wire_code.h"
#include "injector/probes/ring_layout.h"
#include "injector/probes/routines.h"
#include "sass/cubin_trim.h"
#include "sass/rewriter.h"
#include "tests/fuzz/fuzz.h"

static struct selection selection_of(struct twin_choice choice)
{
    uint64_t first_pc = choice.first_instruction * SASS_WORD_BYTES;
    return (struct selection){
        .collectors = choice.collectors,
        .timestamps = choice.timestamps,
        .guards = choice.guards,
        .spaces = choice.spaces,
        .blocks = { .is_set = choice.selects_blocks, .end = 1 },
        .pc = { .is_set = choice.selects_pcs,
                .first = first_pc,
                .end = first_pc + (choice.instruction_count + 1) * SASS_WORD_BYTES },
    };
}

/* A refusal by the daemon would end the whole process's trace. */
static void check_description(const struct cfg *cfg, struct bytes code, const struct measures *measures)
{
    AUTO(wire_code_release) struct wire_code wire = { 0 };
    int err = wire_code_build(&wire, cfg, code, measures);
    assert(!err && !find_code_fault(&wire.message));
}

static struct sass_instruction decode_at(const struct cfg *cfg, struct bytes code, uint64_t pc)
{
    sass_word word;
    struct sass_instruction instruction;
    assert(pc + sizeof word <= code.size);
    memcpy(&word, code.data + pc, sizeof word);
    int err = sass_decode(cfg->arch, word, pc, &instruction);
    if (err)
        fprintf(stderr, "the twin has the unknown word %016" PRIx64 "%016" PRIx64 " at %#" PRIx64 "\n",
                (uint64_t)(word >> 64), (uint64_t)word, pc);
    assert(!err);
    return instruction;
}

/* Without what a twin may change: its scheduling, the way to its target, and where in bank 0 a constant is. */
static sass_word essence_of(const struct cfg *cfg, const struct sass_instruction *instruction)
{
    sass_word word = instruction->word;
    bool moves_with_target = instruction->flow == SASS_FLOW_COLLECTIVE_BEGIN;
    if (instruction->has_target)
        word = sass_retarget(cfg->arch, word, 0, moves_with_target ? 0 : instruction->target);
    if (instruction->constant_bank == 0)
        word = sass_move_constant(cfg->arch, word, 0);
    return word & sass_field_mask(SASS_FIELD(0, SASS_STALL.first_bit));
}

/* Where the branch that has taken the place of the instruction at `pc` leads. A collective region's inside has none. */
static int64_t entry_of(const struct cfg *cfg, int64_t original_bytes, struct bytes code, int64_t pc)
{
    if ((uint64_t)pc / SASS_WORD_BYTES >= cfg->instruction_count)
        return pc;
    struct sass_instruction at = decode_at(cfg, code, pc);
    return at.flow == SASS_FLOW_BRANCH && at.target >= original_bytes ? at.target : pc;
}

/* Looks between its own entry and the next instruction's. */
static bool is_kept(const struct cfg *cfg, int64_t original_bytes, struct bytes code, struct sass_instruction original)
{
    int64_t pc = entry_of(cfg, original_bytes, code, original.pc);
    int64_t next = entry_of(cfg, original_bytes, code, original.pc + SASS_WORD_BYTES);
    if (original.flow == SASS_FLOW_BRANCH || original.flow == SASS_FLOW_CALL)
        original.target = entry_of(cfg, original_bytes, code, original.target);
    for (int64_t end = next > pc ? next : (int64_t)code.size; pc < end; pc += SASS_WORD_BYTES) {
        struct sass_instruction at = decode_at(cfg, code, pc);
        if (essence_of(cfg, &at) == essence_of(cfg, &original))
            return true;
    }
    return false;
}

/* A user's hook may replace an instruction. */
static void check_code(const struct cfg *cfg, size_t original_bytes, struct bytes code, bool has_hooks)
{
    for (size_t pc = original_bytes; pc < code.size; pc += SASS_WORD_BYTES)
        decode_at(cfg, code, pc);
    for (const struct sass_instruction *at = cfg->instructions; at < cfg->instructions + cfg->instruction_count; at++) {
        if (has_hooks || is_kept(cfg, (int64_t)original_bytes, code, *at))
            continue;
        fprintf(stderr, "the twin has lost the %s at %#x\n", at->mnemonic, at->pc);
        abort();
    }
}

static bool check_twin(const struct whole_kernel *kernel, const struct cfg *cfg, struct bytes image, bool has_hooks,
                       bool is_bound)
{
    AUTO(cubin_free) struct cubin *cubin = NULL;
    AUTO(cubin_free) struct cubin *lean = NULL;
    AUTO(buffer_release) struct buffer lean_image = { 0 };
    struct cubin_function twin;
    struct failure why;
    /* The injector gives up too, if damage that it had not met comes to light here. */
    if (cubin_open(image, &cubin, &why) || cubin_find_function(cubin, kernel->function.name, &twin, &why) ||
        twin.symbol != kernel->function.symbol)
        return false;
    /* Binding writes wherever a relocation says, as the loader would in the original, even over an opcode. */
    if (!is_bound)
        check_code(cfg, kernel->function.code.size, twin.code, has_hooks);
    if (cubin_check_copyable(cubin, &twin, &why) == 0 && cubin_trim(cubin, &twin, &lean_image, &why) == 0)
        cubin_open(buffer_bytes(&lean_image), &lean, &why);
    return true;
}

static void bind_variables(const struct cubin *cubin, struct cubin_edit *edit)
{
    struct cubin_variable variable;
    for (uint32_t cursor = 0; cubin_next_variable(cubin, &cursor, &variable, NULL) > 0;)
        if (!variable.is_constant && variable.is_referenced && variable.size)
            cubin_edit_bind_variable(edit, &variable, UINT64_C(0x7f0000000000) + variable.offset);
}

bool twin_rewrite_and_check(const struct whole_kernel *kernel, const struct cfg *cfg, const struct user_tool *tool,
                            struct twin_choice choice)
{
    AUTO(measures_release) struct measures measures = { 0 };
    AUTO(probe_set_release) struct probe_set probes = { 0 };
    AUTO(cubin_edit_free) struct cubin_edit *edit = NULL;
    AUTO(buffer_release) struct buffer image = { 0 };
    struct failure why;
    struct selection selection = selection_of(choice);
    struct probe_choice wanted = { selection.collectors, selection.timestamps, tool };
    const struct routines *routines = routines_find(cfg->arch, &why);
    assert(routines);
    int err = measures_find(cfg, &selection, tool ? user_tool_counter_count(tool) : 0, &measures)
                  ?: probe_set_init(&probes, wanted, &measures, routines)
                  ?: cubin_edit_begin(kernel->cubin, &kernel->function, &edit);
    assert(!err);
    check_description(cfg, kernel->function.code, &measures);
    struct rewrite_request request = {
        &kernel->function,
        cfg,
        measures.blocks,
        measures.block_count,
        measures.scope,
        probes.list,
        probes.count,
        .argument_bytes = sizeof(struct twin_argument),
        .register_limit = UINT8_MAX - choice.registers_denied,
        .tier_is_forced = choice.tier,
        .tier = choice.tier ? choice.tier - 1 : 0,
    };
    struct rewrite_result result;
    if (rewrite_kernel(&request, edit, &result, &why) != 0)
        return false;
    if (choice.binds_variables)
        bind_variables(kernel->cubin, edit);
    return cubin_edit_finish(edit, &image, &why) == 0 &&
           check_twin(kernel, cfg, buffer_bytes(&image), tool, choice.binds_variables);
}
