/* Finds the probes their registers, has them woven in, and edits the cubin to match. */
#include "sass/rewriter.h"

#include <errno.h>
#include <limits.h>
#include <stddef.h>

#include "common/macros.h"
#include "sass/probe_abi.h"
#include "sass/slot.h"
#include "sass/usage.h"
#include "sass/weaver.h"

enum {
    MOST_REGISTERS = 255,
    /* A counter's place in its stripe must fit an instruction's offset. */
    MOST_COUNTERS = (1 << 23) / sizeof(struct slot_counter) - 1,
};

struct rewriter {
    const struct rewrite_request *request;
    const struct cfg *cfg;
    struct cubin_edit *edit;
    struct rewrite_result *result;
    struct twin_frame frame;
    struct sass_writer writer;
    struct reservation reservation;
    struct counters counters;
};

static int reserve_in_tier(struct rewriter *rewriter, bool spills, struct failure *why)
{
    const struct rewrite_request *request = rewriter->request;
    struct reservation *reservation = &rewriter->reservation;
    reservation_init(reservation, rewriter->cfg, request->kernel->registers);
    reservation->spills = spills;
    reservation->borrows_uniforms = request->tier_is_forced && request->tier == TIER_SPILL;
    /* A warp that resizes its registers may have more than the kernel declares. */
    bool resizes = reservation->usage.traits & SASS_TRAIT_RESIZES_REGISTERS;
    unsigned most = resizes ? MOST_REGISTERS : usage_register_end(request->kernel->registers);
    rewriter->frame.kernel_registers = MIN(reservation->usage.register_end, most);
    for (unsigned i = 0; i < request->probe_count; i++) {
        request->probes[i]->frame = &rewriter->frame;
        reservation->carried_bytes += request->probes[i]->carried_bytes;
        request->probes[i]->carried_offset = -(int32_t)reservation->carried_bytes;
    }
    int err = counter_probe_reserve(&rewriter->counters.general, reservation, why);
    for (unsigned i = 0; i < request->probe_count && !err; i++)
        if (request->probes[i]->kind->reserve)
            err = request->probes[i]->kind->reserve(request->probes[i], reservation, why);
    rewriter->result->registers = reservation->registers;
    return err;
}

static int reserve_registers(struct rewriter *rewriter, struct failure *why)
{
    const struct rewrite_request *request = rewriter->request;
    struct rewrite_result *result = rewriter->result;
    int err = reserve_in_tier(rewriter, false, why);
    if (err)
        return err;

    bool must_spill = (rewriter->reservation.usage.traits & SASS_TRAIT_RESIZES_REGISTERS) ||
                      result->registers > MOST_REGISTERS || (request->tier_is_forced && request->tier == TIER_SPILL);
    result->registers_without_spills = must_spill ? UINT_MAX : result->registers;
    result->spills = result->registers_without_spills > request->register_limit;
    if (!result->spills)
        return 0;
    err = reserve_in_tier(rewriter, true, why);
    if (!err && result->registers > MAX(request->register_limit, request->kernel->registers))
        return FAIL(why, -ENOSPC, "the probe needs %u registers, and the launch has room for %u", result->registers,
                    request->register_limit);
    return err;
}

/* A block that runs once would pay for its flush more than it saves. */
static int share_out_counters(struct rewriter *rewriter, struct failure *why)
{
    const struct rewrite_request *request = rewriter->request;
    uint32_t least_depth = !request->tier_is_forced ? 1 : request->tier == TIER_UNIFORM ? 0 : UINT32_MAX;
    if (counters_share_out(&rewriter->counters, &rewriter->reservation, least_depth))
        return FAIL(why, -ENOMEM, "out of memory");
    rewriter->result->uniform_counters = counters_in_uniforms(&rewriter->counters);
    return 0;
}

/* A pointer to a __constant__ variable must be the original's: it may be stored, or compared with one that was. */
static void share_user_bank(struct rewriter *rewriter)
{
    const struct cfg *cfg = rewriter->cfg;
    uint32_t shared_offset = rewriter->result->argument.bank_offset + offsetof(struct slot_argument, user_bank);
    for (const struct sass_instruction *at = cfg->instructions; at < cfg->instructions + cfg->instruction_count; at++) {
        int within = usage_user_bank_address_byte(cfg->arch, at);
        if (within >= 0)
            sass_replace(&rewriter->writer, at->pc, sass_move_constant(cfg->arch, at->word, shared_offset + within));
    }
}

static int write_code(struct rewriter *rewriter, struct failure *why)
{
    const struct rewrite_request *request = rewriter->request;
    struct sass_writer *writer = &rewriter->writer;
    sass_writer_init(writer, rewriter->cfg->arch, request->kernel->code, rewriter->reservation.usage.quiet_scoreboard);
    share_user_bank(rewriter);
    counters_prepare(&rewriter->counters, writer);
    for (unsigned i = 0; i < request->probe_count; i++)
        if (request->probes[i]->kind->prepare)
            request->probes[i]->kind->prepare(request->probes[i], writer);
    struct weaver weaver = { .frame = &rewriter->frame,
                             .counters = &rewriter->counters,
                             .probes = request->probes,
                             .probe_count = request->probe_count,
                             .needs_stack_pointer = rewriter->reservation.stack_bytes,
                             .writer = writer,
                             .edit = rewriter->edit };
    int err = weaver_write(&weaver, why);
    if (err)
        return err;
    return sass_writer_finish(writer) ? FAIL(why, -ENOMEM, "out of memory") : 0;
}

static int rewrite(struct rewriter *rewriter, struct failure *why)
{
    struct rewrite_result *result = rewriter->result;
    if (!rewriter->cfg->instruction_count || rewriter->request->block_count > MOST_COUNTERS)
        return FAIL(why, -ENOTSUP, "it has no code, or more than %d blocks", MOST_COUNTERS);
    if (rewriter->request->probe_count && rewriter->cfg->instruction_count >> PROBE_SITE_INDEX_BITS)
        return FAIL(why, -ENOTSUP, "it has 2^%d instructions or more", PROBE_SITE_INDEX_BITS);
    int err = reserve_registers(rewriter, why) ?: share_out_counters(rewriter, why);
    if (err)
        return err;
    result->argument = cubin_edit_add_parameter(rewriter->edit, rewriter->request->argument_bytes);
    rewriter->frame.argument_offset = result->argument.bank_offset;
    err = write_code(rewriter, why);
    if (err)
        return err;

    cubin_edit_set_code(rewriter->edit, buffer_bytes(&rewriter->writer.code));
    cubin_edit_set_registers(rewriter->edit, result->registers);
    const struct reservation *reservation = &rewriter->reservation;
    result->probe_stack_bytes = reservation->stack_bytes + reservation->kept_bytes;
    /* Only what is kept is still there while a callee outside the kernel runs. */
    result->has_dynamic_stack =
        reservation->usage.has_dynamic_stack || (reservation->usage.calls_out && reservation->kept_bytes);
    if (result->probe_stack_bytes)
        cubin_edit_grow_stack(rewriter->edit, result->probe_stack_bytes);
    return 0;
}

int rewrite_kernel(const struct rewrite_request *request, struct cubin_edit *edit, struct rewrite_result *out,
                   struct failure *why)
{
    *out = (struct rewrite_result){ 0 };
    struct rewriter rewriter = { .request = request, .cfg = request->cfg, .edit = edit, .result = out };
    rewriter.frame = (struct twin_frame){
        .cfg = request->cfg, .blocks = request->blocks, .block_count = request->block_count, .scope = request->scope
    };
    rewriter.counters.general.frame = &rewriter.frame;
    int err = rewrite(&rewriter, why);
    counters_release(&rewriter.counters);
    sass_writer_release(&rewriter.writer);
    return err;
}
