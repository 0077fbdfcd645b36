/* Subdivides a CFG's basic blocks at barriers and warp syncs. */
#include "sass/counting_blocks.h"

#include <errno.h>

#include "sass/access_probe.h"

static struct counting_block describe_block(const struct cfg *cfg, const struct scope *scope, uint32_t first,
                                            uint32_t last, const struct cfg_block *basic)
{
    const struct sass_instruction *end = &cfg->instructions[last];
    struct counting_block block = { .first = first,
                                    .length = last + 1 - first,
                                    .basic_first = basic->first,
                                    .loop_depth = basic->call_loop_depth,
                                    .is_selected = scope_has_pc(scope, first * SASS_WORD_BYTES),
                                    .is_collective = end->flow == SASS_FLOW_COLLECTIVE_END,
                                    .calls_out = sass_calls_out(end) };
    for (const struct sass_instruction *at = &cfg->instructions[first]; at <= end; at++)
        if (access_probe_matters(at) && (!access_probe_handles(cfg->arch, at) || block.is_collective)) {
            block.untraced_accesses++;
            block.untraced_opcode = at->mnemonic;
        }
    return block;
}

static uint32_t cut_blocks(const struct cfg *cfg, const struct scope *scope, struct counting_block *blocks)
{
    uint32_t count = 0;
    for (const struct cfg_block *basic = cfg->blocks; basic < cfg->blocks + cfg->block_count; basic++) {
        uint32_t first = basic->first, last = basic->first + basic->length - 1;
        bool is_collective = false;
        for (uint32_t i = first; i <= last; i++) {
            enum sass_flow flow = cfg->instructions[i].flow;
            bool stays = scope_has_pc(scope, i * SASS_WORD_BYTES) == scope_has_pc(scope, (i + 1) * SASS_WORD_BYTES);
            /* No probe can stand inside a collective region, so even a barrier does not cut one. */
            if (i < last && (is_collective ? flow != SASS_FLOW_COLLECTIVE_END : flow == SASS_FLOW_NEXT && stays))
                continue;
            is_collective = flow == SASS_FLOW_COLLECTIVE_BEGIN;
            if (blocks)
                blocks[count] = describe_block(cfg, scope, first, i, basic);
            count++;
            first = i + 1;
        }
    }
    return count;
}

int counting_blocks_find(const struct cfg *cfg, const struct scope *scope, struct counting_block **out, uint32_t *count)
{
    *count = cut_blocks(cfg, scope, NULL);
    *out = calloc(*count + 1, sizeof **out);
    if (!*out)
        return -ENOMEM;
    cut_blocks(cfg, scope, *out);
    return 0;
}
