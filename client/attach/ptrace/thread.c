/* Uses no breakpoint, single step or SIGSTOP: each of those would kill or freeze a thread whose tracer has died. */
#include "client/attach/ptrace/thread.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "common/clock.h"

#define SYSTEM_CALL_TRAP (SIGTRAP | 0x80)

int thread_seize(struct thread *thread)
{
    /* Without this option, a thread that we left at a system call would get a real SIGTRAP. */
    return ptrace(PTRACE_SEIZE, thread->id, NULL, (long)PTRACE_O_TRACESYSGOOD) ? -errno : 0;
}

static enum stop read_stop(struct thread *thread, const siginfo_t *event)
{
    if (event->si_code != CLD_TRAPPED && event->si_code != CLD_STOPPED) {
        waitpid(thread->id, NULL, __WALL | WNOHANG);
        return STOP_ENDED;
    }
    if (ptrace(PTRACE_GETREGS, thread->id, NULL, &thread->registers))
        return STOP_ENDED;
    int signal = event->si_status & 0xff;
    if (event->si_status >> 8 == PTRACE_EVENT_STOP)
        return signal == SIGTRAP ? STOP_REQUESTED : STOP_JOB_CONTROL;
    if (signal == SYSTEM_CALL_TRAP)
        return STOP_SYSTEM_CALL;
    thread->signal = signal;
    return STOP_SIGNAL;
}

static enum stop await_stop(struct thread *thread, int64_t deadline_ns)
{
    sigset_t news;
    sigemptyset(&news);
    sigaddset(&news, SIGCHLD);
    thread->signal = 0;
    for (;;) {
        siginfo_t event = { 0 };
        /* WNOWAIT leaves a signal with the thread, so that the kernel delivers it if we die. */
        if (waitid(P_PID, thread->id, &event, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL))
            return STOP_ENDED;
        if (event.si_pid)
            return read_stop(thread, &event);
        int64_t left_ns = deadline_ns - clock_monotonic_ns();
        if (left_ns <= 0)
            return STOP_OVERDUE;
        struct timespec timeout = clock_timespec(left_ns);
        sigtimedwait(&news, NULL, &timeout);
    }
}

enum stop thread_interrupt(struct thread *thread, int64_t deadline_ns)
{
    ptrace(PTRACE_INTERRUPT, thread->id, NULL, NULL);
    return await_stop(thread, deadline_ns);
}

enum stop thread_finish_system_call(struct thread *thread, int64_t deadline_ns)
{
    ptrace(PTRACE_INTERRUPT, thread->id, NULL, NULL);
    ptrace(PTRACE_CONT, thread->id, NULL, NULL);
    return await_stop(thread, deadline_ns);
}

enum stop thread_run_to_system_call(struct thread *thread, int64_t deadline_ns)
{
    ptrace(PTRACE_SYSCALL, thread->id, NULL, (long)thread->signal);
    return await_stop(thread, deadline_ns);
}

int thread_set_registers(const struct thread *thread, const struct user_regs_struct *registers)
{
    return ptrace(PTRACE_SETREGS, thread->id, NULL, registers) ? -errno : 0;
}

void thread_release(const struct thread *thread)
{
    ptrace(PTRACE_DETACH, thread->id, NULL, (long)thread->signal);
}
