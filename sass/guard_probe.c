/* Lists the guarded instructions, and counts before each the lanes that it leaves out. */
#include "sass/guard_probe.h"

#include <errno.h>

#include "common/macros.h"
#include "sass/deviations.h"
#include "sass/last_writes.h"

/* The probe's own registers, from the first that it is lent. */
enum {
    FALSE_LANES,
    TRUE_LANES,
};

/* A site finds what the last one with its guard found, unless that has been written since. */
static uint32_t find_repeat(const struct cfg *cfg, const struct guard_site *sites, uint32_t index, uint32_t horizon)
{
    struct sass_predicate guard = cfg->instructions[sites[index].instruction].guard;
    for (uint32_t back = 1; back <= index && sites[index - back].instruction >= horizon; back++)
        if (predicate_equals(cfg->instructions[sites[index - back].instruction].guard, guard))
            return back + sites[index - back].repeats;
    return 0;
}

static uint32_t add_sites(const struct cfg *cfg, const struct counting_block *block, uint32_t block_index,
                          const struct scope *scope, struct guard_site *sites)
{
    struct last_writes writes = { 0 };
    uint32_t count = 0;
    for (uint32_t i = block->first; i < block->first + block->length; i++) {
        const struct sass_instruction *at = &cfg->instructions[i];
        if (!predicate_is_always(at->guard) && block->is_selected && scope_has_pc(scope, at->pc)) {
            sites[count] = (struct guard_site){
                .instruction = i, .block = block_index, .pc = at->pc, .is_never_true = predicate_is_never(at->guard)
            };
            sites[count].repeats =
                find_repeat(cfg, sites, count, MAX(block->first, last_writes_predicate(&writes, at->guard)));
            count++;
        }
        last_writes_note(&writes, at);
    }
    for (struct guard_site *site = sites; block->is_collective && site < sites + count; site++)
        site->is_out_of_reach =
            last_writes_predicate(&writes, cfg->instructions[site->instruction].guard) > site->instruction;
    return count;
}

int guard_sites_find(const struct cfg *cfg, const struct counting_block *blocks, uint32_t block_count,
                     const struct scope *scope, struct guard_site **out, uint32_t *count)
{
    uint32_t most = 0;
    for (uint32_t i = 0; i < cfg->instruction_count; i++)
        most += !predicate_is_always(cfg->instructions[i].guard);
    *out = calloc(most + 1, sizeof **out);
    if (!*out)
        return -ENOMEM;
    *count = 0;
    for (uint32_t i = 0; i < block_count; i++)
        *count += add_sites(cfg, &blocks[i], i, scope, *out + *count);
    return 0;
}

struct guard_figures guard_site_figures(const struct guard_site *site, const uint64_t *counters, uint64_t warps,
                                        uint64_t threads)
{
    if (site->is_never_true)
        return (struct guard_figures){ warps, threads };
    counters -= (size_t)site->repeats * GUARD_SITE_COUNTERS;
    return (struct guard_figures){ counters[GUARD_COUNTER_IDLE_WARPS], counters[GUARD_COUNTER_FALSE_THREADS] };
}

static bool is_probed(const struct guard_site *site)
{
    return !site->is_never_true && !site->repeats;
}

static void emit_site(const struct guard_probe *self, struct sass_writer *writer, const struct guard_site *site)
{
    const struct sass_instruction *instruction = &self->probe.frame->cfg->instructions[site->instruction];
    unsigned r = self->loan.first_register, flag = self->loan.predicate, amount = r + DEVIATION_AMOUNT;
    struct deviations code = {
        .frame = self->probe.frame,
        .loan = &self->loan,
        .writer = writer,
        .counters_offset = self->counters_offset + (site - self->sites) * sizeof(uint64_t[GUARD_SITE_COUNTERS]),
    };
    loan_begin(&self->loan, writer);
    sass_wait_for(writer, sass_get(instruction->word, SASS_WAIT_MASK));
    SASS_EMIT_OVERLAPPED(writer, OP_ACTIVE_LANES, r + FALSE_LANES);
    deviations_vote(&code, r + TRUE_LANES, instruction->guard);
    SASS_EMIT(writer, OP_LOGIC, r + FALSE_LANES, r + FALSE_LANES, r + TRUE_LANES, SASS_RZ, SASS_A & ~SASS_B);
    SASS_EMIT(writer, OP_TEST_AND, flag, r + FALSE_LANES, r + FALSE_LANES);
    uint32_t all_true = deviations_skip_unless(&code);
    deviations_begin(&code);
    SASS_EMIT(writer, OP_COUNT_ONES, amount, r + FALSE_LANES);
    sass_wait(writer);
    deviations_add(&code, GUARD_COUNTER_FALSE_THREADS);
    SASS_EMIT(writer, OP_TEST_AND, flag, r + TRUE_LANES, r + TRUE_LANES);
    SASS_EMIT(writer, OP_ONES_UNLESS, amount, flag);
    SASS_EMIT(writer, OP_AND_VALUE, amount, amount, 1);
    deviations_add(&code, GUARD_COUNTER_IDLE_WARPS);
    sass_land(writer, all_true);
    loan_end(&self->loan, writer);
}

static int reserve(struct probe *probe, struct reservation *reservation, struct failure *why)
{
    struct guard_probe *self = (struct guard_probe *)probe;
    bool needs_loan = false;
    for (const struct guard_site *site = self->sites; site < self->sites + self->site_count; site++) {
        if (site->is_out_of_reach)
            return FAIL(why, -ENOTSUP, "the guard at %#x changes inside a collective region; trace it without --guards",
                        site->pc);
        needs_loan |= is_probed(site);
    }
    self->loan = (struct loan){ 0 };
    int err = deviations_check_room(self->counters_offset, (uint64_t)self->site_count * GUARD_SITE_COUNTERS, why);
    if (err || !needs_loan)
        return err;
    return reservation_lend(reservation, (struct probe_needs){ .registers = DEVIATION_REGISTERS }, &self->loan, why);
}

static void prepare(struct probe *probe, struct sass_writer *writer)
{
    loan_expose_late_operands(&((struct guard_probe *)probe)->loan, probe->frame->cfg, writer);
}

static int compare_instruction(const void *index, const void *site)
{
    uint32_t wanted = *(const uint32_t *)index, found = ((const struct guard_site *)site)->instruction;
    return (wanted > found) - (wanted < found);
}

/* Returns the next site from the instruction `*index` on that is probed at this place, or NULL. */
static const struct guard_site *next_site(const struct guard_probe *self, const struct probe_site *place,
                                          uint32_t *index)
{
    /* Those in a collective region are probed after it. */
    bool is_collective = place->block->is_collective;
    if (place->place != (is_collective ? PLACE_BLOCK : PLACE_BEFORE))
        return NULL;
    for (; *index < place->index + (is_collective ? place->block->length : 1); ++*index) {
        const struct guard_site *site =
            bsearch(index, self->sites, self->site_count, sizeof *site, compare_instruction);
        if (site && is_probed(site))
            return site;
    }
    return NULL;
}

static bool wants(const struct probe *probe, const struct probe_site *place)
{
    uint32_t index = place->index;
    return next_site((const struct guard_probe *)probe, place, &index);
}

static void emit(struct probe *probe, struct sass_writer *writer, const struct probe_site *place)
{
    const struct guard_probe *self = (const struct guard_probe *)probe;
    const struct guard_site *site;
    for (uint32_t index = place->index; (site = next_site(self, place, &index)); index++)
        emit_site(self, writer, site);
}

void guard_probe_init(struct guard_probe *probe, const struct guard_site *sites, uint32_t count,
                      uint32_t counters_offset)
{
    static const struct probe_kind KIND = { .reserve = reserve, .prepare = prepare, .wants = wants, .emit = emit };
    *probe = (struct guard_probe){
        .probe.kind = &KIND, .sites = sites, .site_count = count, .counters_offset = counters_offset
    };
}
