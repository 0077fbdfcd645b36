/* Lists the sites, each with its rule, and finds those that can only repeat an earlier one's figures. */
#include "sass/memory_sites.h"

#include <errno.h>
#include <string.h>

#include "common/macros.h"
#include "sass/last_writes.h"
#include "sass/probe_abi.h"

struct survey {
    const struct cfg *cfg;
    const struct scope *scope;
    struct memory_site *sites; /* NULL while they are only counted. */
    uint32_t count;
    struct last_writes writes;
};

/* Local memory interleaves the lanes' words, so a sector holds one word for each of 8 lanes. */
static struct memory_rule find_rule(const struct sass_instruction *instruction, enum memory_space space, unsigned width)
{
    unsigned word_lanes = MEMORY_SECTOR_BYTES / MEMORY_BANK_BYTES, words = DIVIDE_UP(width, MEMORY_BANK_BYTES);
    if (!width || space == MEMORY_CONSTANT)
        return (struct memory_rule){ 0 };
    if (space == MEMORY_GLOBAL)
        return (struct memory_rule){ SASS_BANKS_UNKNOWN, MEMORY_WARP_LANES, MEMORY_SECTOR_BYTES / width, 1 };
    if (space == MEMORY_LOCAL)
        return (struct memory_rule){ SASS_BANKS_UNKNOWN, word_lanes, word_lanes, words };
    enum sass_bank_use banks = sass_find_bank_use(instruction);
    if (banks == SASS_BANKS_UNKNOWN)
        return (struct memory_rule){ 0 };
    unsigned lanes = MEMORY_WARP_LANES / words;
    return (struct memory_rule){ banks, lanes, lanes, banks == SASS_BANKS_BY_LANE_TWICE ? 2 : 1 };
}

static struct memory_site describe_site(const struct sass_instruction *instruction,
                                        const struct sass_transfer *transfer, enum memory_space space)
{
    const struct sass_access *access = &transfer->access;
    bool is_generic = access->space == MEMORY_GENERIC, is_bulk = transfer->copy.form & PROBE_COPY_BULK;
    bool has_rows = transfer->lanes >= SASS_LANES_BELOW_8;
    struct memory_site site = {
        .instruction = instruction->pc / SASS_WORD_BYTES,
        .pc = instruction->pc,
        .space = space,
        .kind = access->kind,
        .width = access->width_bytes,
        .has_bytes = access->width_bytes || is_bulk,
        .transfer = *transfer,
        .rule = find_rule(instruction, space, access->width_bytes),
        .most_lanes = transfer->lanes == SASS_LANES_ALL ? MEMORY_WARP_LANES : (unsigned)transfer->lanes,
        .may_idle =
            is_generic || has_rows || !predicate_is_always(instruction->guard) || !predicate_is_always(access->enable),
        .mostly_idles = is_generic && space != MEMORY_GLOBAL,
    };
    site.has_cost = site.rule.unit_cost;
    site.can_deviate = site.has_cost || site.may_idle || is_bulk;
    return site;
}

uint32_t memory_site_period(const struct memory_site *site)
{
    return site->space == MEMORY_GLOBAL ? MEMORY_SECTOR_BYTES : site->width < MEMORY_BANK_BYTES ? MEMORY_BANK_BYTES : 1;
}

static bool moves_alike(const struct memory_site *a, const struct memory_site *b)
{
    const struct sass_access *x = &a->transfer.access, *y = &b->transfer.access;
    uint32_t period = memory_site_period(a);
    bool same_uniform = x->uniform == y->uniform && x->uniform_is_pair == y->uniform_is_pair;
    return x->space == y->space && a->width == b->width && a->rule.banks == b->rule.banks &&
           a->transfer.lanes == b->transfer.lanes && a->transfer.is_trimmed == b->transfer.is_trimmed &&
           predicate_equals(x->enable, y->enable) && x->base == y->base && x->base_is_pair == y->base_is_pair &&
           x->scale == y->scale && (period == 1 || same_uniform) && (uint32_t)(x->offset - y->offset) % period == 0;
}

/* The first instruction of the block that could find in the registers what decides this site's figures. */
static uint32_t find_horizon(const struct survey *survey, const struct counting_block *block,
                             const struct memory_site *site)
{
    const struct last_writes *writes = &survey->writes;
    const struct sass_access *access = &site->transfer.access;
    uint32_t guard = last_writes_predicate(writes, survey->cfg->instructions[site->instruction].guard);
    uint32_t enable = last_writes_predicate(writes, access->enable);
    uint32_t base = last_writes_register(writes, SASS_FILE_REGISTER, access->base, access->base_is_pair);
    uint32_t uniform = last_writes_register(writes, SASS_FILE_UNIFORM, access->uniform, access->uniform_is_pair);
    uint32_t address = memory_site_period(site) == 1 ? base : MAX(base, uniform);
    return MAX(MAX(block->first, address), MAX(guard, enable));
}

/* An unrolled loop has many sites that differ only in their offset, and one probe does for all. */
static uint32_t find_repeat(const struct survey *survey, const struct counting_block *block,
                            const struct memory_site *site)
{
    if (!site->can_deviate || !site->width || site->transfer.access.space == MEMORY_GENERIC)
        return 0;
    const struct sass_instruction *instructions = survey->cfg->instructions;
    uint32_t horizon = find_horizon(survey, block, site);
    for (uint32_t back = 1; back <= survey->count; back++) {
        const struct memory_site *earlier = &survey->sites[survey->count - back];
        if (earlier->instruction < horizon)
            break;
        if (moves_alike(site, earlier) &&
            predicate_equals(instructions[site->instruction].guard, instructions[earlier->instruction].guard))
            return back + earlier->repeats;
    }
    return 0;
}

static unsigned find_transfers(const struct sass_arch *arch, const struct sass_instruction *instruction,
                               struct sass_transfer out[SASS_MAX_TRANSFERS])
{
    static const uint8_t SIZE_BYTES[8] = { 1, 1, 2, 2, 4, 8 };
    if (predicate_is_never(instruction->guard))
        return 0;
    if (strcmp(instruction->mnemonic, "LDC") != 0)
        return sass_transfers_find(arch, instruction, out);
    out[0] =
        (struct sass_transfer){ .access = {
                                    .space = MEMORY_CONSTANT,
                                    .kind = MEMORY_LOAD,
                                    .width_bytes = SIZE_BYTES[sass_get(instruction->word, arch->encodings->load_size)],
                                    .base = SASS_RZ,
                                    .uniform = arch->uniform_zero,
                                    .enable = SASS_ALWAYS,
                                } };
    return 1;
}

static void add_sites(struct survey *survey, const struct counting_block *blocks, uint32_t block,
                      const struct sass_instruction *instruction)
{
    struct sass_transfer transfers[SASS_MAX_TRANSFERS];
    unsigned count = find_transfers(survey->cfg->arch, instruction, transfers);
    for (const struct sass_transfer *at = transfers; at < transfers + count; at++)
        for (enum memory_space space = MEMORY_GLOBAL; space <= MEMORY_CONSTANT; space++) {
            if (!scope_has_access(survey->scope, at->access.space, space))
                continue;
            if (survey->sites) {
                struct memory_site *site = &survey->sites[survey->count];
                *site = describe_site(instruction, at, space);
                site->block = block;
                site->repeats = find_repeat(survey, &blocks[block], site);
            }
            survey->count++;
        }
}

static uint32_t list_sites(const struct cfg *cfg, const struct counting_block *blocks, uint32_t block_count,
                           const struct scope *scope, struct memory_site *sites)
{
    struct survey survey = { .cfg = cfg, .scope = scope, .sites = sites };
    for (uint32_t block = 0; block < block_count; block++)
        for (uint32_t i = 0; i < blocks[block].length && !blocks[block].is_collective; i++) {
            const struct sass_instruction *instruction = &cfg->instructions[blocks[block].first + i];
            if (scope_has_pc(scope, instruction->pc))
                add_sites(&survey, blocks, block, instruction);
            last_writes_note(&survey.writes, instruction);
        }
    return survey.count;
}

int memory_sites_find(const struct cfg *cfg, const struct counting_block *blocks, uint32_t block_count,
                      const struct scope *scope, struct memory_site **out, uint32_t *count)
{
    *count = list_sites(cfg, blocks, block_count, scope, NULL);
    *out = calloc(*count + 1, sizeof **out);
    if (!*out)
        return -ENOMEM;
    list_sites(cfg, blocks, block_count, scope, *out);
    return 0;
}

struct memory_figures memory_site_figures(const struct memory_site *site, const uint64_t *counters, uint64_t warps,
                                          uint64_t threads)
{
    counters -= (size_t)site->repeats * MEMORY_SITE_COUNTERS;
    struct memory_figures figures = { 0 };
    uint64_t unusual = counters[MEMORY_COUNTER_REQUESTS];
    figures.requests = site->mostly_idles ? unusual : warps - unusual;
    bool is_every_thread = !site->can_deviate && site->transfer.lanes == SASS_LANES_ALL;
    figures.lanes = is_every_thread ? threads : figures.requests * site->most_lanes - counters[MEMORY_COUNTER_LANES];
    figures.bytes = site->width ? figures.lanes * site->width - counters[MEMORY_COUNTER_BYTES]
                                : counters[MEMORY_COUNTER_BYTES] * PROBE_COPY_UNIT_BYTES;
    if (site->has_cost) {
        uint64_t usual_units = figures.requests * (site->most_lanes / site->rule.unit_lanes);
        figures.ideal_cost = (usual_units - counters[MEMORY_COUNTER_IDEAL]) * site->rule.unit_cost;
        figures.cost = figures.ideal_cost + counters[MEMORY_COUNTER_EXCESS] * site->rule.unit_cost;
    }
    return figures;
}
