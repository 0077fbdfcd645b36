/* Says whether a process's state and the system's rules let us trace it, and what to do if not. */
#pragma once

#include <sys/types.h>

#include "common/failure.h"

/* Ends each message that has no better cure. */
#define WITHOUT_PTRACE "start the program with CUDA_INJECTION64_PATH set to libgputrace.so, which needs no ptrace"

/* Only reads /proc. Its errors are those of ptrace_check. */
int access_check(pid_t pid, struct failure *why);

/* Fails with -EBUSY if the process is stopped. */
int access_check_running(pid_t pid, struct failure *why);
