/* What a stop does to the system call that a thread is in. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <sys/user.h>

/* From the best thread to stop to the worst. */
enum activity {
    ACTIVITY_WAITING,    /* The kernel resumes its call exactly. */
    ACTIVITY_RUNNING,    /* It could be just entering any call. */
    ACTIVITY_TIMED_WAIT, /* Its call can be made again, but the timeout would start afresh. */
    ACTIVITY_FRAGILE,    /* A stop could cut its call short, as it does a write to a full pipe. */
};

/* Does not stop the thread. */
enum activity system_call_peek(pid_t thread);

/* Some calls fail with EINTR after any stop. Has such a call made again unless a handler runs, and says if it did. */
bool system_call_undo_eintr(struct user_regs_struct *registers);

/* Whether the thread was stopped in a wait that glibc never makes under a lock of malloc or the loader. */
bool system_call_is_plain_wait(const struct user_regs_struct *registers);

/* Whether it was waiting for input or a child, which no allocator does. */
bool system_call_awaits_input(const struct user_regs_struct *registers);

/* Does what the kernel does to an interrupted call when no handler runs. */
void system_call_rewind(struct user_regs_struct *registers);
