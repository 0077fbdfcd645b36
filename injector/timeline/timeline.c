/* Joins the timeline's parts, and decides which launches --range and --profiler-api select. */
#include "injector/timeline/timeline.h"

#include <stdatomic.h>
#include <string.h>

#include "injector/diagnostics.h"
#include "injector/settings.h"
#include "injector/timeline/allocations.h"
#include "injector/timeline/copies.h"
#include "injector/timeline/events.h"
#include "injector/timeline/names.h"
#include "injector/timeline/ranges.h"

static atomic_bool is_profiling;
static atomic_bool has_selected, has_left_out;

static void report_blind_spots(void)
{
    const char *nvtx_tool = settings.nvtx_tool;
    if (nvtx_tool && !strstr(nvtx_tool, "libgputrace"))
        diagnostics_add(DIAGNOSTIC(WARNING, .cause = "ranges_not_traced", .count = 1),
                        "NVTX ranges go to %s: unset NVTX_INJECTION64_PATH to have them here", nvtx_tool);
    if (settings.mode == MODE_WHOLE)
        return;
    diagnostics_add(DIAGNOSTIC(INFO, .cause = "ranges_not_traced", .count = !nvtx_tool),
                    "NVTX ranges have no rows: to have them, start the program with gputrace run --paused");
    diagnostics_add(DIAGNOSTIC(INFO, .cause = "attached", .count = 1),
                    "memory that was allocated before the attach has no row in `allocations`");
}

int timeline_start(struct failure *why)
{
    report_blind_spots();
    has_selected = has_left_out = false;
    call_sites_start();
    events_start();
    ranges_send_started();
    return copies_start(why);
}

void timeline_stop_records(void)
{
    copies_stop();
    events_stop();
}

void timeline_forget(void)
{
    is_profiling = false;
}

bool timeline_always_follows(CUpti_CallbackId id)
{
    return id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart || id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStop;
}

static void after_profiler_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (call_succeeded(call))
        is_profiling = id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart;
}

struct hook_pair timeline_hooks_for(CUpti_CallbackId id)
{
    if (timeline_always_follows(id))
        return (struct hook_pair){ .after = after_profiler_call };
    struct hook_pair hooks = copies_hooks_for(id);
    return hooks.after ? hooks : allocations_hooks_for(id);
}

void timeline_note_context_destroyed(CUcontext handle)
{
    allocations_end_context(handle);
}

void timeline_take_record(const CUpti_Activity *record)
{
    copies_take_record(record);
}

void timeline_send(void)
{
    events_send();
    names_report_losses();
}

static void report_nothing_selected(const struct selection *selection)
{
    struct diagnostic diagnostic = DIAGNOSTIC(WARNING, .cause = "nothing_selected", .count = 1);
    if (selection->range)
        diagnostics_add(diagnostic, "no launch was made inside an NVTX range called '%.400s'%s: see the view `ranges`",
                        selection->range, selection->profiler_api ? " after cudaProfilerStart" : "");
    else
        diagnostics_add(diagnostic, "no launch was made between cudaProfilerStart and cudaProfilerStop");
}

void timeline_finish(void)
{
    events_stop();
    timeline_send();
    if (has_left_out && !has_selected)
        report_nothing_selected(&settings.selection);
}

uint64_t timeline_current_range(void)
{
    return ranges_current();
}

bool timeline_selects_launch(void)
{
    const struct selection *selection = &settings.selection;
    bool is_selected =
        (!selection->profiler_api || is_profiling) && (!selection->range || ranges_include(selection->range));
    atomic_bool *outcome = is_selected ? &has_selected : &has_left_out;
    if (!*outcome)
        *outcome = true;
    return is_selected;
}
