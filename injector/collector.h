/* The thread that finishes launches, so that the program's own threads never wait for the GPU on our account. */
#pragma once

#include "injector/contexts.h"

int collector_start(struct failure *why);

enum settling {
    SETTLE_ENDED,   /* Only what has ended: a new kernel comes next, and a fault would take the counts with it. */
    SETTLE_CONTEXT, /* It is about to be destroyed. */
    SETTLE_FOR_CHECKPOINT, /* The process is likely to end at once. */
    SETTLE_FOR_ABORT,
    SETTLE_FOR_DETACH, /* The collector then stops, until it is started again. */
    SETTLE_FOR_EXIT,   /* The collector then stops, before the driver does. */
};

/*
 * Waits a bounded time for the kernels and records of the context, or with NULL of all, and sends their launches as
 * finished. A signal handler may call it: the collector does the work, and may be stuck on a lock of the caller's.
 */
void collector_settle(enum settling settling, const struct context *context);

bool collector_is_running(void);

/* Whether the process is exiting. */
bool collector_is_closing(void);

/* Whether a launch made now can still be traced. One that comes too late in the exit is counted as lost. */
bool collector_admits_launch(void);

/* Call it once, after SETTLE_FOR_EXIT. */
void collector_end_trace(void);

/* Between these, the collector makes no CUDA call. Returns false, and needs no resume, if it would not stop. */
bool collector_pause(void);
void collector_resume(void);
