/*
 * Loading a module waits for every running kernel, and one of those may be waiting for the launch that we hold up.
 * So we load only when a context has nothing running, hold other threads' launches meanwhile, and bound every wait.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "injector/twins/work_mark.h"

struct quiet {
    pthread_rwlock_t gate;
    atomic_int captures; /* Asking about a context's work would invalidate a stream capture in it. */
    struct work_mark drained;
    atomic_bool is_overdue; /* We have waited for `drained` in vain. */
};

#define QUIET_INITIALIZER                                         \
    {                                                             \
        .gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP \
    }

/* Around each of the program's calls that launches work, begins a capture or sets the stack's limit. */
void quiet_admit(struct quiet *quiet);
void quiet_leave(struct quiet *quiet);

/* Returns -EBUSY at once if a wait would be in vain. */
int quiet_check(struct quiet *quiet, struct failure *why);

/* Returns 0 once nothing runs in the current context, and then nothing is launched until quiet_end; or -EBUSY. */
int quiet_begin(struct quiet *quiet, CUcontext context, struct failure *why);
void quiet_end(struct quiet *quiet);
