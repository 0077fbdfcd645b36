/* Stops one thread of another process and lets it go, losing no signal even if we die in between. */
#pragma once

#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

enum stop {
    STOP_REQUESTED,   /* By PTRACE_INTERRUPT. */
    STOP_SYSTEM_CALL, /* On the way in or out. */
    STOP_SIGNAL,      /* Before a signal is delivered. */
    STOP_JOB_CONTROL, /* The whole process is stopping. */
    STOP_ENDED,       /* The thread is gone. */
    STOP_OVERDUE,     /* It is still running. Only our exit can let go of it now. */
};

struct thread {
    pid_t id;
    int signal;                        /* To deliver when it goes on. */
    struct user_regs_struct registers; /* At the latest stop. */
};

/* The caller must block SIGCHLD. Returns 0, or the negative errno of PTRACE_SEIZE. */
int thread_seize(struct thread *thread);

enum stop thread_interrupt(struct thread *thread, int64_t deadline_ns);
enum stop thread_run_to_system_call(struct thread *thread, int64_t deadline_ns);

/* Runs the call that the thread is entering, and stops it before the kernel looks for signals. */
enum stop thread_finish_system_call(struct thread *thread, int64_t deadline_ns);

int thread_set_registers(const struct thread *thread, const struct user_regs_struct *registers);
void thread_release(const struct thread *thread);
