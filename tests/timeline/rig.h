/* The timeline and the real uplink in a library, with the test's program in the place of the driver and CUPTI. */
#pragma once

#include "injector/timeline/timeline.h"

/* A context's handle is its device's ordinal, plus 1. */
#define RIG_CONTEXT(ordinal) ((CUcontext)(uintptr_t)((ordinal) + 1))
#define RIG_CAPTURING_STREAM ((CUstream)0xca)

/* As cuInit does. The trace ends at exit. */
void rig_start(void);

/* Between these, the collector sends nothing. */
void rig_pause(void);
void rig_resume(void);

/* A driver call of the program's, with device 1 current. Returns its correlation id. */
uint32_t rig_call(CUpti_CallbackId id, const void *arguments, CUresult result);
uint32_t rig_take_correlation_id(uint32_t skipped);

/* Delivers the record as the collector does, if its kind is enabled. */
void rig_record(const void *record);

/* Sends a launch in the current range, which is instrumented if it is selected. */
void rig_launch(void);
