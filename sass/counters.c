/* Decides which counter probe serves each block, and which blocks count in uniform registers. */
#include "sass/counters.h"

#include <string.h>

#include "common/macros.h"

static bool sleeps_before_branching(const struct cfg *cfg, uint32_t first)
{
    for (uint32_t i = first; i < cfg->instruction_count && probe_can_follow(&cfg->instructions[i]); i++)
        if (strcmp(cfg->instructions[i].mnemonic, "NANOSLEEP") == 0)
            return true;
    return false;
}

/* A loop that sleeps lies deep, yet loses nothing by counting slowly. */
static uint32_t rank_of(const struct cfg *cfg, const struct counting_block *block)
{
    const struct sass_instruction *first = &cfg->instructions[block->basic_first];
    uint32_t start = first->flow == SASS_FLOW_BRANCH ? first->target / SASS_WORD_BYTES : block->basic_first;
    return block->loop_depth && !sleeps_before_branching(cfg, start) ? block->loop_depth : 0;
}

/* Serves the blocks of this rank that a branch of the same rank jumps over, or else the others. */
static bool serve_rank(struct counters *counters, struct counter_probe *probe, struct reservation *reservation,
                       uint32_t rank, bool serves_skipped)
{
    const struct twin_frame *frame = probe->frame;
    int64_t skipped_end = 0;
    for (uint32_t i = 0; i < frame->block_count; i++) {
        const struct counting_block *block = &frame->blocks[i];
        if (counters_at(counters, block->first) != probe || rank_of(frame->cfg, block) != rank)
            continue;
        const struct sass_instruction *last = &frame->cfg->instructions[block->first + block->length - 1];
        bool is_skipped = last->pc < skipped_end;
        if (block->is_selected && is_skipped == serves_skipped && !counter_probe_take_uniforms(probe, reservation, i))
            return false;
        if (last->flow == SASS_FLOW_BRANCH)
            skipped_end = MAX(skipped_end, last->target);
    }
    return true;
}

/* The deepest loops come first, and in them the blocks that run in every turn. */
static void give_uniforms(struct counters *counters, struct counter_probe *probe, struct reservation *reservation,
                          uint32_t least_depth)
{
    const struct twin_frame *frame = probe->frame;
    uint32_t deepest = 0;
    for (uint32_t i = 0; i < frame->block_count; i++)
        deepest = MAX(deepest, frame->blocks[i].loop_depth);
    for (int64_t depth = deepest; depth >= least_depth; depth--)
        if (!serve_rank(counters, probe, reservation, depth, false) ||
            !serve_rank(counters, probe, reservation, depth, true))
            return;
}

static void equip_role(struct counters *counters, unsigned index, const struct reservation *general,
                       uint32_t least_depth)
{
    const struct role *role = &counters->roles.list[index];
    struct counter_probe *probe = &counters->of_roles[index];
    struct reservation reservation = { .cfg = general->cfg,
                                       .usage = role->usage,
                                       .lent_uniforms = general->lent_uniforms };
    *probe = counters->general;
    counter_probe_reserve_within(probe, &reservation, role->registers);
    if (role->owns_its_exits)
        give_uniforms(counters, probe, &reservation, least_depth);
}

int counters_share_out(struct counters *counters, struct reservation *reservation, uint32_t least_depth)
{
    const struct usage *usage = &reservation->usage;
    bool may_lend = !usage->calls_out && !reservation->borrows_uniforms && !reservation->ignores_roles;
    if (may_lend && (usage->traits & SASS_TRAIT_RESIZES_REGISTERS)) {
        int err = roles_find(reservation->cfg, reservation->registers, &counters->roles);
        if (err)
            return err;
    }
    for (unsigned i = 0; i < counters->roles.count; i++)
        equip_role(counters, i, reservation, least_depth);
    /* A role's exits flush only its own. */
    if (!counters->roles.count)
        give_uniforms(counters, &counters->general, reservation, least_depth);
    return 0;
}

void counters_release(struct counters *counters)
{
    roles_release(&counters->roles);
}

unsigned counters_in_uniforms(const struct counters *counters)
{
    unsigned count = counters->general.uniform_count;
    for (unsigned i = 0; i < counters->roles.count; i++)
        count += counters->of_roles[i].uniform_count;
    return count;
}

void counters_prepare(struct counters *counters, struct sass_writer *writer)
{
    const struct cfg *cfg = counters->general.frame->cfg;
    loan_expose_late_operands(&counters->general.loan, cfg, writer);
    for (unsigned i = 0; i < counters->roles.count; i++)
        loan_expose_late_operands(&counters->of_roles[i].loan, cfg, writer);
    /* What a role leaves alone may still be in use by the code before it. */
    for (uint32_t i = 0; counters->roles.count && i < cfg->instruction_count; i++)
        if (roles_owner(&counters->roles, i) == ROLE_NONE)
            loan_expose_instruction(&cfg->instructions[i], writer);
}

const struct counter_probe *counters_at(const struct counters *counters, uint32_t instruction)
{
    unsigned owner = roles_owner(&counters->roles, instruction);
    return owner == ROLE_NONE ? &counters->general : &counters->of_roles[owner];
}

bool counters_start_anew(const struct counters *counters, uint32_t instruction)
{
    const struct counter_probe *general = &counters->general;
    if (general->keeps_address && instruction && sass_calls_out(&general->frame->cfg->instructions[instruction - 1]))
        return true;
    unsigned owner = roles_owner(&counters->roles, instruction);
    return owner != ROLE_NONE && counters->roles.list[owner].entry == instruction;
}

void counters_emit_start(const struct counters *counters, struct sass_writer *writer, uint32_t instruction)
{
    sass_pause(writer, counters->general.loan.settle_cycles);
    sass_wait_for(writer, SASS_ALL_SCOREBOARDS);
    sass_pause(writer, 1);
    const struct counter_probe *probe = counters_at(counters, instruction);
    loan_begin(&probe->loan, writer);
    counter_probe_emit_entry(probe, writer);
    loan_end(&probe->loan, writer);
}
