/* The thread that finishes launches, so that the program's own threads never wait for the GPU on our account. */
#pragma once

#include "injector/contexts.h"

int collector_start(struct failure *why);

/*
 * For a context that is about to be destroyed, or with NULL, for all at the process's end. Waits a bounded time for
 * their kernels and records, and sends their launches as finished. Returns false if the collector did not answer.
 */
bool collector_settle(const struct context *context);

/* Between these, the collector makes no CUDA call. Returns false, and needs no resume, if it would not stop. */
bool collector_pause(void);
void collector_resume(void);
