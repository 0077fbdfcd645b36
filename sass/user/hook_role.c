/* Sorts a hook's instructions, whether or not they are allowed. */
#include "sass/user/hook_role.h"

#include "common/macros.h"
#include "sass/usage.h"
#include "sass/user/block_order.h"
#include "sass/user/ports.h"

static bool is_dropped(const struct sass_instruction *instruction)
{
    static const char *const DROPPED[] = { "BSSY", "BSYNC", "BREAK", "WARPSYNC", "ENDCOLLECTIVE", "YIELD", "DEPBAR" };
    for (size_t i = 0; i < LENGTH_OF(DROPPED); i++)
        if (mnemonic_starts_with(instruction, DROPPED[i]))
            return true;
    /* On sm_75, a barrier is cleared before it is set up. */
    bool clears_barrier = mnemonic_starts_with(instruction, "BMOV") && instruction->operand_count == 1 &&
                          instruction->operands[0].file == SASS_FILE_BARRIER;
    return clears_barrier || block_order_ignores(instruction) ||
           (usage_names_stack_pointer(instruction, true) && instruction->constant_bank == 0);
}

enum hook_role hook_role_of(const struct sass_arch *arch, const struct sass_instruction *instruction)
{
    enum sass_flow flow = instruction->flow;
    if (is_dropped(instruction))
        return ROLE_DROPPED;
    if (flow == SASS_FLOW_BRANCH || flow == SASS_FLOW_CALL || flow == SASS_FLOW_RETURN || flow == SASS_FLOW_EXIT)
        return ROLE_JUMP;
    if (port_of(arch, instruction).kind)
        return ROLE_PORT;
    if (mnemonic_starts_with(instruction, "VOTE"))
        return ROLE_VOTE;
    if (mnemonic_starts_with(instruction, "R2UR") && !hook_predicates_of(instruction, true))
        return ROLE_BROADCAST;
    return instruction->guard.uniform ? ROLE_UNIFORM : ROLE_PLAIN;
}

unsigned hook_predicates_of(const struct sass_instruction *instruction, bool only_written)
{
    unsigned named = 0;
    for (int i = 0; i < instruction->operand_count; i++) {
        const struct sass_operand *operand = &instruction->operands[i];
        if (operand->file == SASS_FILE_PREDICATE && (operand->written || !only_written))
            named |= bit_range(operand->first, operand->count);
    }
    return named;
}
