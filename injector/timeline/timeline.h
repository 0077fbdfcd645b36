/* The timeline apart from launches: copies, allocations and NVTX ranges. This is all that the injector sees of it. */
#pragma once

#include "injector/hooks/hooks.h"

/* Call it for each trace, after activity_start. It makes no driver call. */
int timeline_start(struct failure *why);

/* Turns off the kinds of CUPTI's records that it asked for. */
void timeline_stop_records(void);

/* Before we unsubscribe. */
void timeline_forget(void);

/* What to run around a driver call of the program's, never one of ours. `after` is NULL if the call is not wanted. */
struct hook_pair timeline_hooks_for(CUpti_CallbackId id);

/* Whether the hook after this call must run even while nothing is being recorded. */
bool timeline_always_follows(CUpti_CallbackId id);

/* Runs under the driver's locks, and makes no CUDA call. */
void timeline_note_context_destroyed(CUcontext handle);

/* These three are the collector thread's. Records of kinds that the timeline did not ask for are ignored. */
void timeline_take_record(const CUpti_Activity *record);
void timeline_send(void);
/* The last timeline_send of the trace. It also reports a selection that never applied. */
void timeline_finish(void);

/* The range that a launch from this thread is in now, for Launch.range_id, or 0. */
uint64_t timeline_current_range(void);

/* Whether --range and --profiler-api, if given, want a launch that this thread makes now. */
bool timeline_selects_launch(void);

/* NVTX calls this, in the library that NVTX_INJECTION64_PATH names: before or after cuInit, or with none at all. */
int timeline_attach_nvtx(const void *(*get_export_table)(uint32_t id));
