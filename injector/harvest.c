/* Turns slots into counts, and checks them against what the launch must have done. */
#include "injector/harvest.h"

#include <utlist.h>

#include "injector/diagnostics.h"
#include "injector/settings.h"

static bool is_usable(const struct context *context)
{
    return !context->is_destroyed && !context->has_faulted;
}

static void note_result(struct context *context, CUresult result)
{
    struct failure why;
    if (!driver_check(result, driver_error_is_fault(result) ? "go on after a fault on the GPU" : "read from the GPU",
                      &why))
        return;
    context->has_faulted = true;
    if (context->channel && driver_error_is_fault(result))
        channel_note_fault(context->channel);
    diagnostics_add(
        DIAGNOSTIC(ERROR, .cause = driver_error_is_fault(result) ? "gpu_fault" : "gpu_unreadable", .count = 1), "%s",
        why.message);
}

static CUresult query_for_fault(const struct context *context)
{
    CUresult result = driver.cuStreamQuery(context->slots ? context->stream : CU_STREAM_PER_THREAD);
    /* An implicit stream may also refuse because another is being captured. */
    return result == CUDA_ERROR_NOT_READY || result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ? CUDA_SUCCESS : result;
}

static void fetch_slots(struct context *context)
{
    if (!is_usable(context) || !context->slots || !slots_need_fetch(context->slots))
        return;
    AUTO(context_leave) struct context_visit visit = context_enter(context);
    note_result(context, visit.is_inside ? slots_fetch(context->slots) : CUDA_ERROR_INVALID_CONTEXT);
}

void harvest_check_context(struct context *context)
{
    if (!is_usable(context))
        return;
    AUTO(context_leave) struct context_visit visit = context_enter(context);
    if (visit.is_inside)
        note_result(context, query_for_fault(context));
}

static void report_blind_spots(const struct kernel *kernel, const struct block_count *counts)
{
    uint64_t calls = 0, accesses = 0;
    const char *opcode = NULL;
    for (uint32_t i = 0; i < kernel->block_count; i++) {
        const struct counting_block *block = &kernel->blocks[i];
        calls += block->calls_out ? counts[i].warps : 0;
        accesses += block->untraced_accesses * counts[i].warps;
        opcode = block->untraced_accesses && counts[i].warps ? block->untraced_opcode : opcode;
    }
    diagnostics_add(DIAGNOSTIC(WARNING, .cause = "calls_not_traced", .count = calls),
                    "%.400s calls functions that may lie outside its own code, where nothing is traced", kernel->name);
    if (settings_collect(COLLECT_ACCESSES))
        diagnostics_add(DIAGNOSTIC(WARNING, .cause = "accesses_not_decoded", .count = accesses),
                        "%.400s ran memory instructions whose addresses are not traced, such as %s", kernel->name,
                        opcode);
}

static bool is_readable(const struct launch *launch)
{
    return launch->is_instrumented && launch->timing.end_ns && is_usable(launch->context);
}

static void count_launch(struct launch *launch)
{
    static struct buffer scratch;
    const struct kernel *kernel = launch->kernel;
    struct block_count *counts = (void *)buffer_reserve(&scratch, kernel->block_count * sizeof *counts);
    if (!counts)
        return;
    struct slot_head records = slots_sum(launch->context->slots, launch->slot, counts, kernel->block_count);
    /* Swapping a launch is no promise of the driver's. Every warp runs the first block, so this shows that it held. */
    if (counts[0].warps != shape_warps(&launch->shape) ||
        launch_counts_encode(&launch->counts, counts, kernel->block_count))
        return;
    launch->is_counted = true;
    launch->records = records;
    report_blind_spots(kernel, counts);
}

void harvest_launches(struct launch *list)
{
    struct launch *launch;
    DL_FOREACH(list, launch)
        if (is_readable(launch))
            slots_mark(launch->context->slots, launch->slot);
    for (struct context *context = contexts_first(); context; context = context->next)
        fetch_slots(context);
    DL_FOREACH(list, launch) {
        /* The slot of a kernel that may still be running is never used again. */
        if (!is_readable(launch))
            continue;
        count_launch(launch);
        slots_return(launch->context->slots, launch->slot);
    }
}

static const char *explain_missing_counts(const struct launch *launch)
{
    if (launch->context->has_faulted)
        return "its context failed before its results were read";
    if (!launch->timing.end_ns || launch->context->is_destroyed)
        return "it was not seen to end before its context or the process did";
    return "its twin did not report every warp of the grid";
}

void harvest_report_losses(const struct launch *launch)
{
    const char *name = launch->kernel->name;
    if (launch->is_instrumented && !launch->is_counted)
        diagnostics_add(DIAGNOSTIC(ERROR, .cause = "results_lost", .count = 1, .launch_seq = &launch->seq),
                        "%.400s has no counts, and may lack records: %s", name, explain_missing_counts(launch));
    else if (!launch->timing.end_ns)
        diagnostics_add(DIAGNOSTIC(WARNING, .cause = "times_lost", .count = 1, .launch_seq = &launch->seq),
                        "%.400s was not seen to end", name);
    diagnostics_add(
        DIAGNOSTIC(ERROR, .cause = "records_dropped", .count = launch->records.dropped, .launch_seq = &launch->seq),
        "%.400s dropped records, because nothing read its rings for too long", name);
    diagnostics_add(DIAGNOSTIC(ERROR, .cause = "records_not_encoded", .count = launch->records_unencoded,
                               .launch_seq = &launch->seq),
                    "records of %.400s were damaged, or there was no memory to encode them", name);
}
