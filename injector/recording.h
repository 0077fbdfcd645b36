/*
 * Whether the program's calls are being recorded. A call is recorded whole or not at all. What belongs to one trace
 * (the selection, kernels, twins, slots and pending launches) is used only by recorded calls and by the collector.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Set between recording_enter and recording_leave. */
extern _Thread_local bool thread_records;

void recording_open(void);
bool recording_is_open(void);

/* Calls that have entered go on being recorded. */
void recording_close(void);

/* Returns false if calls are still inside at the deadline, on the monotonic clock. */
bool recording_wait_for_calls(int64_t deadline_ns);

/* Returns a number that differs from one recording to the next, or 0 if it is closed. It never waits. */
uint32_t recording_enter(void);

/* Does nothing unless this thread has entered. */
void recording_leave(void);
