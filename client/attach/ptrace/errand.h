/* Sends a stopped thread through the stub, and puts it back where it was. */
#pragma once

#include "client/attach/ptrace/process.h"
#include "client/attach/ptrace/stub.h"
#include "client/attach/ptrace/thread.h"

struct errand {
    uint64_t code; /* Where the stub goes. */
    struct stub_frame frame;
};

/* Finds glibc's functions and a place for the stub, changing nothing. The caller fills in the job's strings. */
int errand_plan(const struct process *process, struct errand *errand, struct failure *why);

/*
 * The thread must be at a safe point. Returns 0 with the address of the job that a new thread is now doing, or -EAGAIN
 * if a signal came first and nothing was done. In every case the thread may then be released.
 */
int errand_run(const struct process *process, const struct errand *errand, struct thread *thread, int64_t deadline_ns,
               uint64_t *job, struct failure *why);
