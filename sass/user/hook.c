/* Holds a hook's code against what can be flattened, and says in the user's terms what to change if it cannot. */
#include "sass/user/hook.h"

#include <errno.h>
#include <stdio.h>

#include "common/macros.h"
#include "sass/linker.h"
#include "sass/user/block_order.h"
#include "sass/user/hook_role.h"

enum {
    MOST_INSTRUCTIONS = 8192,
    /* Flattening takes up to two predicates that the instruction does not name. */
    MOST_PREDICATES_AT_ONCE = SASS_PREDICATES - 2,
    VOTE_EQUAL = 2,
};

/* One mistake often brings others with it, so the last of these is the one reported. */
enum fault {
    FAULT_NONE,
    FAULT_INSTRUCTION,
    FAULT_PREDICATES,
    FAULT_WARP_FUNCTION,
    FAULT_BARRIER,
    FAULT_VARIABLE,
    FAULT_SWITCH,
    FAULT_STACK,
    FAULT_SHARED,
    FAULT_CALL,
};

static const char *const ADVICE[] = {
    [FAULT_INSTRUCTION] = "it has an instruction that a hook cannot",
    [FAULT_PREDICATES] = "it tests too many conditions at once; split it into two hooks",
    [FAULT_WARP_FUNCTION] = ("of the warp's functions, it can only use __activemask, __ballot_sync, __any_sync, "
                             "__all_sync and the shuffles, and before sm_90 only with a constant mask or "
                             "__activemask(). An atomic on one address for all lanes can compile to another; sum in a "
                             "GPUTRACE_COUNTER"),
    [FAULT_SWITCH] = "it jumps through a table; use `if` in place of the switch or function pointer",
    [FAULT_BARRIER] = "it waits for other threads or traps, which could hang or end the kernel; take that out",
    [FAULT_VARIABLE] = ("it uses a variable, table or string outside the function; use a GPUTRACE_COUNTER, or a "
                        "constexpr value that is not indexed at run time"),
    [FAULT_STACK] = ("it needs a stack; do without arrays indexed at run time, recursion, and sin, cos and tan (__sinf "
                     "and the like work)"),
    [FAULT_SHARED] = "it uses shared memory, which is the kernel's; use a GPUTRACE_COUNTER",
    [FAULT_CALL] = "it calls printf, assert, malloc or the like; use GPUTRACE_PRINT for text",
};

static bool names_file(const struct sass_instruction *instruction, enum sass_file file, bool written)
{
    for (int i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].file == file && instruction->operands[i].written == written)
            return true;
    return false;
}

static enum fault fault_of_flow(const struct sass_instruction *instruction)
{
    switch (instruction->flow) {
    case SASS_FLOW_NEXT:
        return FAULT_NONE;
    case SASS_FLOW_ABSOLUTE_CALL:
        return FAULT_CALL;
    case SASS_FLOW_SYNC:
    case SASS_FLOW_TRAP:
        return FAULT_BARRIER;
    default:
        return FAULT_SWITCH;
    }
}

static enum fault fault_of_memory(const struct sass_instruction *instruction)
{
    bool is_decoded = instruction->memory == SASS_MEMORY_DECODED;
    if (is_decoded && instruction->access.space == MEMORY_SHARED)
        return FAULT_SHARED;
    if ((is_decoded && instruction->access.space == MEMORY_LOCAL) || usage_names_stack_pointer(instruction, false) ||
        usage_names_stack_pointer(instruction, true))
        return FAULT_STACK;
    if (instruction->constant_bank > 0 || (instruction->traits & SASS_TRAIT_RELOCATED))
        return FAULT_VARIABLE;
    return instruction->memory == SASS_MEMORY_UNDECODED ? FAULT_INSTRUCTION : FAULT_NONE;
}

/* Nothing says what these make of the lanes that a guard leaves out. */
static bool mixes_lanes(const struct sass_instruction *instruction)
{
    return mnemonic_starts_with(instruction, "MATCH") || mnemonic_starts_with(instruction, "ELECT") ||
           names_file(instruction, SASS_FILE_UNIFORM, true) ||
           names_file(instruction, SASS_FILE_UNIFORM_PREDICATE, true);
}

static enum fault fault_of_plain(const struct sass_instruction *instruction)
{
    enum fault fault = MAX(fault_of_flow(instruction), fault_of_memory(instruction));
    unsigned odd_traits = instruction->traits & ~(SASS_TRAIT_SCOREBOARDED | SASS_TRAIT_READS_AT_ISSUE);
    bool is_odd = instruction->has_target || odd_traits || mnemonic_starts_with(instruction, "BMOV");
    return fault || !is_odd ? fault : FAULT_INSTRUCTION;
}

static enum fault fault_of(const struct sass_arch *arch, const struct sass_instruction *instruction)
{
    enum hook_role role = hook_role_of(arch, instruction);
    if (__builtin_popcount(hook_predicates_of(instruction, false)) > MOST_PREDICATES_AT_ONCE)
        return FAULT_PREDICATES;
    switch (role) {
    case ROLE_PLAIN:
        return fault_of_plain(instruction) ?: mixes_lanes(instruction) ? FAULT_WARP_FUNCTION : FAULT_NONE;
    case ROLE_UNIFORM:
        return fault_of_plain(instruction);
    case ROLE_VOTE:
        return sass_get(instruction->word, SASS_VOTE_MODE) == VOTE_EQUAL ||
                       (mnemonic_starts_with(instruction, "VOTEU") && instruction->conditional)
                   ? FAULT_WARP_FUNCTION
                   : FAULT_NONE;
    case ROLE_JUMP:
        return (instruction->condition.uniform && hook_predicates_of(instruction, false)) ||
                       (instruction->flow == SASS_FLOW_RETURN && (!instruction->has_target || instruction->target ||
                                                                  !names_file(instruction, SASS_FILE_REGISTER, false)))
                   ? FAULT_INSTRUCTION
                   : FAULT_NONE;
    default:
        return FAULT_NONE;
    }
}

static void note_port(struct hook *hook, struct port port)
{
    if (port.kind == PORT_READ)
        hook->reads[port.number] = true;
    if (port.kind == PORT_CHANGE)
        hook->changes[port.number] = true;
    hook->sends |= port.kind == PORT_SEND;
}

static int survey(struct hook *hook, struct failure *why)
{
    const struct cfg *cfg = hook->cfg;
    const uint32_t *order = (const uint32_t *)hook->order.data;
    enum fault worst = FAULT_NONE;
    const char *culprit = NULL;
    for (size_t place = 0; place < hook->order.size / sizeof *order; place++) {
        const struct cfg_block *block = &cfg->blocks[order[place]];
        for (uint32_t i = block->first; i < block->first + block->length; i++) {
            const struct sass_instruction *at = &cfg->instructions[i];
            enum fault fault = fault_of(cfg->arch, at);
            culprit = fault > worst ? at->mnemonic : culprit;
            worst = MAX(worst, fault);
            hook->predicates |= hook_predicates_of(at, false);
            note_port(hook, port_of(cfg->arch, at));
        }
    }
    return worst ? FAIL(why, -ENOTSUP, "%s (found %s)", ADVICE[worst], culprit) : 0;
}

static int check_cells(const struct hook *hook, struct failure *why)
{
    for (unsigned cell = GPUTRACE_SIZES_; cell <= GPUTRACE_RESULT_PREDICATE_; cell++)
        if (!hook_is_at_instruction(hook) && (hook->reads[cell] || hook->changes[cell]))
            return FAIL(why, -ENOTSUP,
                        "it has no instruction, so no guard, access or operand; use GPUTRACE_BEFORE or GPUTRACE_AFTER");
    return 0;
}

int hook_read_code(struct hook *hook, const struct cubin *cubin, struct failure *why)
{
    char name[sizeof "gputrace_hook_4294967295"];
    snprintf(name, sizeof name, "gputrace_hook_%u", hook->line);
    struct cubin_function function;
    int err = cubin_find_function(cubin, name, &function, why);
    if (err)
        return err;
    if (function.code.size / SASS_WORD_BYTES > MOST_INSTRUCTIONS)
        return FAIL(why, -ENOTSUP, "it has more than %d instructions; make it shorter, or unroll less",
                    MOST_INSTRUCTIONS);
    err = cfg_build_without_joins(cubin, &function, &hook->cfg, why);
    if (err)
        return err;
    if (block_order_find(hook->cfg, &hook->order))
        return FAIL(why, -ENOMEM, "out of memory");
    hook->needs = linker_measure(hook->cfg, &hook->first_uniform);
    return survey(hook, why) ?: check_cells(hook, why);
}

void hook_release(struct hook *hook)
{
    filter_release(&hook->filter);
    cfg_free(hook->cfg);
    buffer_release(&hook->order);
}
