/* Walks the counting blocks, and asks each probe about each place. */
#include "sass/weaver.h"

#include <errno.h>

#include "sass/relocator.h"

static struct probe_site at_place(struct probe_site site, enum probe_place place)
{
    site.place = place;
    return site;
}

static bool exists(struct probe_site site)
{
    switch (site.place) {
    case PLACE_ENTRY:
        return site.index == 0;
    case PLACE_BLOCK:
        return site.index == site.block->first || site.block->is_collective;
    case PLACE_AFTER:
        return probe_can_follow(site.instruction);
    default:
        return true;
    }
}

static bool is_wanted(const struct weaver *self, struct probe_site site)
{
    for (unsigned i = 0; i < self->probe_count && exists(site); i++)
        if (self->probes[i]->kind->wants(self->probes[i], &site))
            return true;
    return false;
}

static bool is_replaced(const struct weaver *self, struct probe_site site)
{
    for (unsigned i = 0; i < self->probe_count; i++)
        if (self->probes[i]->kind->replaces && self->probes[i]->kind->replaces(self->probes[i], &site))
            return true;
    return false;
}

static void emit_probes(const struct weaver *self, struct probe_site site)
{
    for (unsigned i = 0; i < self->probe_count && exists(site); i++)
        if (self->probes[i]->kind->wants(self->probes[i], &site))
            self->probes[i]->kind->emit(self->probes[i], self->writer, &site);
}

/* The first block is always counted, since that shows that the twin ran. */
static bool is_counted(const struct counting_block *block)
{
    return block->is_selected || !block->first;
}

static bool flushes(const struct weaver *self, struct probe_site site)
{
    return site.instruction->flow == SASS_FLOW_EXIT && counters_at(self->counters, site.index)->uniform_count;
}

static void emit_count(const struct weaver *self, uint32_t block)
{
    counter_probe_emit_count(counters_at(self->counters, self->frame->blocks[block].first), self->writer, block);
}

static void emit_entry(const struct weaver *self)
{
    struct sass_writer *writer = self->writer;
    if (self->needs_stack_pointer) {
        SASS_EMIT(writer, OP_LOAD_CONSTANT, SASS_STACK_POINTER, writer->arch->encodings->stack_top_offset);
        sass_wait(writer);
    }
    counter_probe_emit_entry(&self->counters->general, writer);
}

static void emit_before(const struct weaver *self, struct probe_site site, bool counts)
{
    if (site.index == 0)
        emit_entry(self);
    if (counters_start_anew(self->counters, site.index))
        counters_emit_start(self->counters, self->writer, site.index);
    emit_probes(self, at_place(site, PLACE_ENTRY));
    emit_probes(self, at_place(site, PLACE_BLOCK));
    if (counts)
        emit_count(self, site.block_index);
    emit_probes(self, at_place(site, PLACE_BEFORE));
    if (flushes(self, site))
        counter_probe_emit_exit(counters_at(self->counters, site.index), self->writer, site.instruction);
    /* The callee may overwrite what the last count is still reading. */
    if (sass_calls_out(site.instruction))
        sass_wait(self->writer);
}

/* The compiler gives a late result no scoreboard when a later instruction's will do for both. */
static sass_word expose_results(const struct sass_writer *writer, const struct sass_instruction *instruction,
                                sass_word word)
{
    bool is_hidden = sass_has_result(instruction) && (instruction->traits & SASS_TRAIT_SCOREBOARDED) &&
                     sass_get(word, SASS_WRITE_SCOREBOARD) == SASS_NO_SCOREBOARD;
    return is_hidden ? sass_set(word, SASS_WRITE_SCOREBOARD, writer->scoreboard) : word;
}

/* It keeps its waits, its stall and any relocation. */
static sass_word never_run(sass_word word)
{
    return sass_set(sass_set(sass_set(word, SASS_REUSE, 0), SASS_GUARD, SASS_PT), SASS_GUARD_NEGATED, true);
}

/* Probes need an aligned stack, and the kernel is about to round it down at least as far. */
static bool aligns_stack(const struct weaver *self, const struct sass_instruction *instruction)
{
    return self->needs_stack_pointer && usage_misaligns_stack(self->frame->cfg, instruction);
}

static bool has_probes(const struct weaver *self, struct probe_site site)
{
    bool is_needed = site.index == 0 || counters_start_anew(self->counters, site.index) || flushes(self, site) ||
                     aligns_stack(self, site.instruction);
    for (site.place = PLACE_BLOCK; site.place <= PLACE_AFTER; site.place++)
        is_needed = is_needed || is_wanted(self, site);
    return is_needed;
}

/* Probes but the counters read what the kernel's last instructions are still computing. */
static void begin_probes(const struct weaver *self, struct probe_site site, bool counts)
{
    if (has_probes(self, site))
        sass_pause(self->writer, SASS_LONGEST_LATENCY);
    emit_before(self, site, counts);
}

static void end_probes(const struct relocator *relocator, const struct sass_instruction *last)
{
    if (relocator_is_followed(relocator, last))
        sass_pause(relocator->writer, SASS_LONGEST_LATENCY);
}

static void copy_instruction(const struct weaver *self, const struct relocator *relocator, struct probe_site site,
                             bool counts)
{
    sass_word word = relocator_divert(relocator, site.instruction);
    begin_probes(self, site, counts);
    if (is_replaced(self, at_place(site, PLACE_BEFORE)))
        word = never_run(word);
    if (is_wanted(self, at_place(site, PLACE_AFTER)))
        word = expose_results(self->writer, site.instruction, word);
    relocator_move(relocator, site.instruction, word);
    if (aligns_stack(self, site.instruction)) {
        sass_pause(self->writer, SASS_LONGEST_LATENCY);
        SASS_EMIT(self->writer, OP_AND_VALUE, SASS_STACK_POINTER, SASS_STACK_POINTER, -(int)sizeof(uint64_t));
    }
    emit_probes(self, at_place(site, PLACE_AFTER));
    end_probes(relocator, site.instruction);
}

/* Other paths' lanes join in a collective region, so it moves whole, with nothing inside, and is counted after. */
static void copy_collective(const struct weaver *self, const struct relocator *relocator, struct probe_site site,
                            bool counts)
{
    struct sass_writer *writer = self->writer;
    const struct counting_block *inside = site.block + 1;
    const struct sass_instruction *last = site.instruction + inside->length;
    sass_word word = relocator_divert(relocator, site.instruction);
    begin_probes(self, site, counts);
    relocator_move(relocator, site.instruction, word);
    uint32_t begin_pc = sass_here(writer) - SASS_WORD_BYTES;
    for (const struct sass_instruction *at = site.instruction + 1; at <= last; at++)
        relocator_move(relocator, at, sass_read(writer, at->pc));
    sass_land(writer, begin_pc);
    emit_probes(self,
                (struct probe_site){ PLACE_BLOCK, site.instruction + 1, inside, inside->first, site.block_index + 1 });
    if (is_counted(inside))
        emit_count(self, site.block_index + 1);
    end_probes(relocator, last);
}

static void copy_block(const struct weaver *self, const struct relocator *relocator, uint32_t block_index)
{
    const struct cfg *cfg = self->frame->cfg;
    const struct counting_block *block = &self->frame->blocks[block_index];
    uint32_t counter_site = counter_probe_choose_site(cfg, block);
    for (uint32_t i = block->first; i < block->first + block->length; i++) {
        struct probe_site site = { PLACE_BEFORE, &cfg->instructions[i], block, i, block_index };
        bool counts = i == counter_site && is_counted(block);
        if (site.instruction->flow == SASS_FLOW_COLLECTIVE_BEGIN)
            copy_collective(self, relocator, site, counts);
        else
            copy_instruction(self, relocator, site, counts);
    }
}

/* Each collective region must be a straight run, from just after its beginning to that instruction's target. */
static int check_regions(const struct twin_frame *frame, struct failure *why)
{
    const struct sass_instruction *begin = NULL;
    for (const struct counting_block *block = frame->blocks; block < frame->blocks + frame->block_count; block++) {
        const struct sass_instruction *last = &frame->cfg->instructions[block->first + block->length - 1];
        if (block->is_collective != (begin != NULL) || (begin && begin->target != last->pc + SASS_WORD_BYTES))
            return FAIL(why, -ENOTSUP, "its collective region at %#x branches", (begin ?: last)->pc);
        begin = last->flow == SASS_FLOW_COLLECTIVE_BEGIN ? last : NULL;
    }
    return begin ? FAIL(why, -ENOTSUP, "its collective region at %#x has no end", begin->pc) : 0;
}

static int check_edges(const struct cfg *cfg, struct failure *why)
{
    for (uint32_t i = 0; i < cfg->edge_count; i++) {
        uint32_t target = cfg->blocks[cfg->edges[i]].first;
        if (target == 0)
            return FAIL(why, -ENOTSUP, "it branches to its own entry");
        if (cfg->instructions[target - 1].flow == SASS_FLOW_COLLECTIVE_BEGIN)
            return FAIL(why, -ENOTSUP, "it branches into the collective region at %#x", target * SASS_WORD_BYTES);
    }
    return 0;
}

int weaver_write(const struct weaver *self, struct failure *why)
{
    const struct twin_frame *frame = self->frame;
    int err = check_edges(frame->cfg, why) ?: check_regions(frame, why);
    if (err)
        return err;
    AUTO(free) struct relocation_place *places = calloc(frame->cfg->instruction_count, sizeof *places);
    if (!places)
        return FAIL(why, -ENOMEM, "out of memory");
    struct relocator relocator = { frame->cfg, self->writer, self->edit, places };
    for (uint32_t i = 0; i < frame->block_count; i++)
        if (!frame->blocks[i].is_collective)
            copy_block(self, &relocator, i);
    relocator_finish(&relocator);
    return 0;
}
