/* Loads the injector into a running process that was started without it, as a debugger would. */
#pragma once

#include <sys/types.h>

#include "common/failure.h"

/*
 * Says whether ptrace_load_injector could work, without stopping the process. Returns 0, or:
 *   -ESRCH    it is gone, or a zombie        -EPERM    it is another user's, or the system forbids ptrace
 *   -EBUSY    it is stopped, or traced       -ENOTSUP  it is static, 32-bit, or without glibc
 * `why`, which may be NULL, names the process, the cause and the cure.
 */
int ptrace_check(pid_t pid, struct failure *why);

/*
 * Has the process dlopen `library` and call its gputrace_start_agent(socket_path). Both paths are absolute, and the
 * socket need not exist. Doing it again is harmless. It takes milliseconds as a rule, and gives up after some seconds.
 * Returns 0 once that call has returned 0; else an error of ptrace_check, or:
 *   -EAGAIN     no thread came to a safe point      -ENOENT  the process cannot see the library
 *   -ETIMEDOUT  the loading has not ended yet       -EIO     dlopen or gputrace_start_agent failed
 * It forks a child and reaps it. The process goes on unharmed if the caller dies meanwhile.
 */
int ptrace_load_injector(pid_t pid, const char *library, const char *socket_path, struct failure *why);
