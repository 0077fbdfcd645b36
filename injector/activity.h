/* CUPTI's records of kernels that have run. They time launches, and tell us that a launch's slot can be read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/failure.h"

int activity_start(struct failure *why);

/* Ends the launches whose records CUPTI is ready to give. `forced` also takes the records of those still running. */
void activity_poll(bool forced);

/* For a launch just before or after a recording, of which CUPTI may give a record all the same. */
void activity_ignore_call(uint32_t correlation_id);

/* The calls that are ignored from now on come after the recording. */
void activity_note_recording_ends(void);

/* Turns off every kind of record, and drops those that are left. The collector must have stopped. */
void activity_stop(void);

/* Before we unsubscribe, after which CUPTI may number calls afresh. */
void activity_forget_calls(void);
