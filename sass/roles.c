/* A role starts after a resize, and owns the code that cannot be reached in any other way. */
#include "sass/roles.h"

#include <errno.h>
#include <string.h>

#include "common/macros.h"

static const struct sass_field RESIZE_COUNT = { .first_bit = 32, .width = 10 };

struct search {
    const struct cfg *cfg;
    bool *inside;  /* By block: a warp in the role can reach it. */
    bool *outside; /* Likewise for one that is not. */
    uint32_t *pending;
};

/* Marks the blocks that follow `from`, without going on from `barrier`. */
static void mark_successors(const struct search *search, uint32_t from, uint32_t barrier, bool *marks)
{
    memset(marks, 0, search->cfg->block_count * sizeof *marks);
    search->pending[0] = from;
    for (uint32_t count = 1; count;) {
        uint32_t index = search->pending[--count];
        const struct cfg_block *block = &search->cfg->blocks[index];
        for (uint32_t i = 0; i < block->successor_count && index != barrier; i++)
            if (!marks[block->successors[i]]) {
                marks[block->successors[i]] = true;
                search->pending[count++] = block->successors[i];
            }
    }
}

static bool resizes(const struct sass_instruction *instruction)
{
    return instruction->traits & SASS_TRAIT_RESIZES_REGISTERS;
}

static bool may_fail(const struct sass_instruction *resize)
{
    return resize->operand_count && resize->operands[0].written;
}

/* One that may fail stands in a loop of one block, which is the only way into the block after it. */
static bool is_retried(const struct search *search, uint32_t index)
{
    const struct cfg_block *block = &search->cfg->blocks[index];
    if (block->successor_count != 2 || MIN(block->successors[0], block->successors[1]) != index ||
        MAX(block->successors[0], block->successors[1]) != index + 1)
        return false;
    mark_successors(search, 0, index, search->outside);
    return !search->outside[index + 1];
}

static bool resizes_again(const struct search *search, uint32_t head, uint32_t entry)
{
    const struct cfg *cfg = search->cfg;
    for (uint32_t index = 0; index < cfg->block_count; index++) {
        const struct cfg_block *block = &cfg->blocks[index];
        for (uint32_t i = index == head ? entry : block->first; i < block->first + block->length; i++)
            if (search->inside[index] && resizes(&cfg->instructions[i]))
                return true;
    }
    return false;
}

static void claim_code(const struct search *search, uint32_t head, struct roles *roles)
{
    const struct cfg *cfg = search->cfg;
    struct role *role = &roles->list[roles->count];
    role->owns_its_exits = true;
    for (uint32_t index = 0; index < cfg->block_count; index++) {
        const struct cfg_block *block = &cfg->blocks[index];
        uint32_t first = index == head ? role->entry : block->first, end = block->first + block->length;
        if (search->inside[index] && (index == head || !search->outside[index]))
            memset(roles->owners + first, (int)roles->count, end - first);
        else if (search->inside[index] && cfg->instructions[end - 1].flow == SASS_FLOW_EXIT)
            role->owns_its_exits = false;
    }
    roles->count++;
}

static void try_role(const struct search *search, uint32_t index, const struct sass_instruction *resize,
                     unsigned declared_registers, struct roles *roles)
{
    const struct cfg *cfg = search->cfg;
    bool grows = may_fail(resize);
    if (!predicate_is_always(resize->guard) || (grows && !is_retried(search, index)))
        return;
    /* No edge leads from a return to the caller's code, and a size in a register is not known. */
    if (cfg->blocks[index].routine || resize->operand_count > grows)
        return;
    uint32_t head = index + grows, entry = grows ? cfg->blocks[head].first : resize - cfg->instructions + 1;
    const struct cfg_block *start = &cfg->blocks[head];
    /* No probe can stand inside a collective region. */
    if (cfg->instructions[start->first + start->length - 1].flow == SASS_FLOW_COLLECTIVE_END)
        return;
    mark_successors(search, head, UINT32_MAX, search->inside);
    if (search->inside[head] || entry == start->first + start->length)
        return;
    search->inside[head] = true;
    if (resizes_again(search, head, entry))
        return;
    mark_successors(search, 0, head, search->outside);
    unsigned registers = sass_get(resize->word, RESIZE_COUNT);
    roles->list[roles->count] = (struct role){ .entry = entry,
                                               .registers = grows ? registers : MIN(registers, declared_registers),
                                               .usage = usage_survey_blocks(cfg, search->inside) };
    claim_code(search, head, roles);
}

/* No wait of a role's would cover a matrix instruction that began before it. */
static bool has_unowned_matrix_work(const struct cfg *cfg, const struct roles *roles)
{
    for (uint32_t i = 0; i < cfg->instruction_count; i++)
        if (roles->owners[i] == ROLE_NONE && (cfg->instructions[i].traits & SASS_TRAIT_ASYNC_REGISTERS))
            return true;
    return false;
}

int roles_find(const struct cfg *cfg, unsigned declared_registers, struct roles *out)
{
    AUTO(free) bool *marks = calloc(cfg->block_count, 2 * sizeof *marks);
    AUTO(free) uint32_t *pending = calloc(cfg->block_count + 1, sizeof *pending);
    *out = (struct roles){ .owners = malloc(cfg->instruction_count) };
    if (!marks || !pending || !out->owners)
        return -ENOMEM;
    memset(out->owners, ROLE_NONE, cfg->instruction_count);
    struct search search = { cfg, marks, marks + cfg->block_count, pending };
    for (uint32_t index = 0; index < cfg->block_count; index++) {
        const struct sass_instruction *first = &cfg->instructions[cfg->blocks[index].first];
        for (const struct sass_instruction *at = first; at < first + cfg->blocks[index].length; at++)
            if (resizes(at) && out->count < ROLES_MOST)
                try_role(&search, index, at, declared_registers, out);
    }
    if (has_unowned_matrix_work(cfg, out))
        out->count = 0;
    return 0;
}

void roles_release(struct roles *roles)
{
    free(TAKE(roles->owners));
}
