/* These calls have a site, and no value. */
#include "sass/block_probes.h"

static void call(const struct probe *probe, struct sass_writer *writer, uint32_t site,
                 const struct sass_instruction *exit)
{
    const struct recorder *recorder = recorder_of(probe);
    loan_begin(&recorder->loan, writer);
    if (exit)
        recorder_emit_exit_site(recorder, writer, site, exit);
    else
        recorder_emit_site(recorder, writer, site, SASS_ALWAYS);
    recorder_emit_no_value(recorder, writer);
    recorder_emit_call(recorder, writer);
    loan_end(&recorder->loan, writer);
}

static bool wants_path(const struct probe *probe, const struct probe_site *site)
{
    (void)probe;
    return site->place == PLACE_BLOCK && site->block->is_selected;
}

static void emit_path(struct probe *probe, struct sass_writer *writer, const struct probe_site *site)
{
    call(probe, writer, recorder_site(STREAM_BLOCKS, site->block->first, 0), NULL);
}

const struct probe_kind PATH_PROBE = { .wants = wants_path, .emit = emit_path };

/* The scope may start or end in the middle of a basic block. */
static bool wants_position(const struct probe *probe, const struct probe_site *site)
{
    (void)probe;
    const struct counting_block *block = site->block;
    if (site->place == PLACE_BLOCK)
        return block->first == block->basic_first || block->is_selected != block[-1].is_selected;
    return probe_is_at_exit(site);
}

static void emit_position(struct probe *probe, struct sass_writer *writer, const struct probe_site *site)
{
    if (site->place == PLACE_BLOCK)
        call(probe, writer, site->block->is_selected ? site->block->basic_first : (uint32_t)PROBE_SITE_NOWHERE, NULL);
    else
        call(probe, writer, PROBE_SITE_NOWHERE, site->instruction);
}

const struct probe_kind POSITION_PROBE = { .wants = wants_position, .emit = emit_position };

static bool wants_entry(const struct probe *probe, const struct probe_site *site)
{
    (void)probe;
    return site->place == PLACE_ENTRY;
}

static void emit_entry(struct probe *probe, struct sass_writer *writer, const struct probe_site *site)
{
    call(probe, writer, site->index, NULL);
}

const struct probe_kind ENTRY_PROBE = { .wants = wants_entry, .emit = emit_entry };
