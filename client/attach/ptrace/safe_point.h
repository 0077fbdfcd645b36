/* Judges from a stopped thread's stack whether it can call pthread_create, and so malloc, without a deadlock. */
#pragma once

#include "client/attach/ptrace/process.h"
#include "client/attach/ptrace/thread.h"

/* NULL if it can. Otherwise the reason, which completes "the thread was ...". */
const char *safe_point_objection(const struct process *process, const struct thread *thread);
