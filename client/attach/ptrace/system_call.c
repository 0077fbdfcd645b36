/* Follows "Interruption of system calls and library functions by stop signals" in signal(7). */
#include "client/attach/ptrace/system_call.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "client/attach/ptrace/process.h"
#include "common/macros.h"

/* The kernel's own results, which only a tracer sees. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOINTR = 513,
    ERESTARTNOHAND = 514,
    ERESTART_RESTARTBLOCK = 516
};
enum {
    SYSCALL_INSTRUCTION_SIZE = 2,
    NO_ARGUMENT = -1
};

struct wait {
    long number;
    bool for_input;
    /* For a call that fails with EINTR after a stop: which argument is its timeout, and the value for none. */
    int timeout_argument, forever;
};

static const struct wait WAITS[] = {
    { SYS_read, true, NO_ARGUMENT, 0 },
    { SYS_readv, true, NO_ARGUMENT, 0 },
    { SYS_recvfrom, true, NO_ARGUMENT, 0 },
    { SYS_recvmsg, true, NO_ARGUMENT, 0 },
    { SYS_accept, true, NO_ARGUMENT, 0 },
    { SYS_accept4, true, NO_ARGUMENT, 0 },
    { SYS_poll, true, NO_ARGUMENT, 0 },
    { SYS_ppoll, true, NO_ARGUMENT, 0 },
    { SYS_select, true, NO_ARGUMENT, 0 },
    { SYS_pselect6, true, NO_ARGUMENT, 0 },
    { SYS_wait4, true, NO_ARGUMENT, 0 },
    { SYS_waitid, true, NO_ARGUMENT, 0 },
    { SYS_pause, true, NO_ARGUMENT, 0 },
    { SYS_rt_sigsuspend, true, NO_ARGUMENT, 0 },
    { SYS_epoll_wait, true, 3, -1 },
    { SYS_epoll_pwait, true, 3, -1 },
    { SYS_rt_sigtimedwait, true, 2, 0 },
    { SYS_nanosleep, false, NO_ARGUMENT, 0 },
    { SYS_clock_nanosleep, false, NO_ARGUMENT, 0 },
    { SYS_futex, false, NO_ARGUMENT, 0 },
    { SYS_restart_syscall, false, NO_ARGUMENT, 0 },
};

static const struct wait *find_wait(long number)
{
    for (size_t i = 0; i < LENGTH_OF(WAITS); i++)
        if (WAITS[i].number == number)
            return &WAITS[i];
    return NULL;
}

static enum activity classify(long number, const unsigned long *arguments)
{
    const struct wait *wait = find_wait(number);
    if (!wait || (number == SYS_recvfrom && arguments[3] & MSG_WAITALL) ||
        (number == SYS_recvmsg && arguments[2] & MSG_WAITALL))
        return ACTIVITY_FRAGILE;
    if (wait->timeout_argument != NO_ARGUMENT && (int)arguments[wait->timeout_argument] != wait->forever)
        return ACTIVITY_TIMED_WAIT;
    return ACTIVITY_WAITING;
}

enum activity system_call_peek(pid_t thread)
{
    AUTO(close) int file = open(proc_path(thread, "syscall").text, O_RDONLY | O_CLOEXEC);
    char text[256] = "";
    long number;
    unsigned long arguments[4];
    if (file < 0 || read(file, text, sizeof text - 1) <= 0 ||
        sscanf(text, "%ld %lx %lx %lx %lx", &number, &arguments[0], &arguments[1], &arguments[2], &arguments[3]) != 5)
        return ACTIVITY_RUNNING;
    return classify(number, arguments);
}

static long call_number(const struct user_regs_struct *registers)
{
    return (long)registers->orig_rax;
}

bool system_call_undo_eintr(struct user_regs_struct *registers)
{
    /* EINTR means that nothing was done, but for close, which has let go of the descriptor. */
    if (call_number(registers) < 0 || call_number(registers) == SYS_close || (long)registers->rax != -EINTR)
        return false;
    registers->rax = -ERESTARTNOHAND;
    return true;
}

static bool is_interrupted(const struct user_regs_struct *registers)
{
    long error = -(long)registers->rax;
    return call_number(registers) >= 0 && (error == ERESTARTSYS || error == ERESTARTNOINTR || error == ERESTARTNOHAND ||
                                           error == ERESTART_RESTARTBLOCK);
}

bool system_call_is_plain_wait(const struct user_regs_struct *registers)
{
    if (!is_interrupted(registers) || !find_wait(call_number(registers)))
        return false;
    /* glibc's own locks use FUTEX_WAIT. Conditions, semaphores and joins use the other. */
    return call_number(registers) != SYS_futex || ((int)registers->rsi & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
}

bool system_call_awaits_input(const struct user_regs_struct *registers)
{
    const struct wait *wait = find_wait(call_number(registers));
    return is_interrupted(registers) && wait && wait->for_input;
}

void system_call_rewind(struct user_regs_struct *registers)
{
    if (!is_interrupted(registers))
        return;
    registers->rax = (long)registers->rax == -ERESTART_RESTARTBLOCK ? SYS_restart_syscall : registers->orig_rax;
    registers->rip -= SYSCALL_INSTRUCTION_SIZE;
}
