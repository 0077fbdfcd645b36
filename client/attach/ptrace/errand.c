/*
 * One request, which sets the registers, commits the thread. Before it only unused memory has changed, and after it the
 * stub can finish alone. So the tracer may die at any step.
 */
#include "client/attach/ptrace/errand.h"

#include <cpuid.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>

#include "client/attach/ptrace/access.h"
#include "client/attach/ptrace/image.h"
#include "client/attach/ptrace/system_call.h"

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))

/* With this signal glibc has every thread change its ids, while it holds a lock that pthread_create needs. */
enum {
    SIGSETXID = 33
};
enum {
    CPUID_XSAVE = 0xd
};

/* Blocking a fault would turn it into death, where a handler might have dealt with it. */
static const uint64_t SIGNALS_LEFT_ALONE = SIGNAL_BIT(SIGSETXID) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) |
                                           SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP) |
                                           SIGNAL_BIT(SIGSYS);

/* Before version 2.34, glibc kept some functions in libraries of their own. */
static uint64_t find_function(const struct process *process, const char *older_home, const char *name)
{
    uint64_t address = image_find_function(process, process_find_glibc_part(process, "libc"), name).start;
    return address ? address : image_find_function(process, process_find_glibc_part(process, older_home), name).start;
}

struct search {
    const struct process *process;
    uint64_t code;
};

static int try_module(Dwfl_Module *module, void **owner, const char *name, Dwarf_Addr start, void *argument)
{
    (void)owner;
    struct search *search = argument;
    char program[PATH_MAX] = "";
    bool is_program = readlink(proc_path(search->process->pid, "exe").text, program, sizeof program - 1) > 0 &&
                      !strcmp(name, program);
    /* These are never unloaded. */
    if (is_program || module_is(module, "libc") || module_is(module, "ld") || module_is(module, "libpthread") ||
        module_is(module, "libdl"))
        search->code = image_find_spare_code(search->process, start, stub_end - stub_start);
    return search->code ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static uint64_t find_place_for_stub(const struct process *process)
{
    struct search search = { .process = process };
    dwfl_getmodules(process->modules, try_module, &search, 0);
    return search.code;
}

static uint32_t xsave_size(void)
{
    unsigned eax, size, ecx, edx;
    return __get_cpuid_count(CPUID_XSAVE, 0, &eax, &size, &ecx, &edx) ? size : 0;
}

int errand_plan(const struct process *process, struct errand *errand, struct failure *why)
{
    struct stub_frame *frame = &errand->frame;
    *frame = (struct stub_frame){
        .job.dlopen = find_function(process, "libdl", "dlopen"),
        .job.dlsym = find_function(process, "libdl", "dlsym"),
        .job.dlerror = find_function(process, "libdl", "dlerror"),
        .errno_location = find_function(process, "libpthread", "__errno_location"),
        .pthread_create = find_function(process, "libpthread", "pthread_create"),
        .pthread_detach = find_function(process, "libpthread", "pthread_detach"),
        .xsave_size = xsave_size(),
        .signals_to_block = ~SIGNALS_LEFT_ALONE,
    };
    pid_t pid = process->pid;
    if (!frame->errno_location)
        return FAIL(why, -ENOTSUP, "process %d is statically linked or does not use glibc, so it cannot load a library",
                    pid);
    if (!frame->job.dlopen || !frame->job.dlsym || !frame->job.dlerror || !frame->pthread_create ||
        !frame->pthread_detach)
        return FAIL(why, -ENOTSUP, "process %d has not loaded libdl and libpthread; attach once it uses CUDA", pid);
    if (!frame->xsave_size)
        return FAIL(why, -ENOTSUP, "this processor lacks XSAVE, which keeps a thread's state; " WITHOUT_PTRACE);
    errand->code = find_place_for_stub(process);
    if (!errand->code)
        return FAIL(why, -ENOTSUP, "process %d has no room for the code that loads a library; " WITHOUT_PTRACE, pid);
    return 0;
}

/* The stub stays for good, since a thread may still be in it when we leave. */
static bool write_stub(const struct thread *thread, uint64_t address)
{
    for (const char *part = stub_start; part < stub_end; part += sizeof(long)) {
        long word;
        memcpy(&word, part, sizeof word);
        if (ptrace(PTRACE_POKETEXT, thread->id, address + (part - stub_start), word))
            return false;
    }
    return true;
}

static struct stub_way_back find_way_back(struct user_regs_struct r)
{
    system_call_rewind(&r);
    return (struct stub_way_back){ r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp,    r.r8, r.r9,
                                   r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.eflags, r.rip };
}

static bool send_off(const struct process *process, const struct errand *errand, const struct thread *thread,
                     uint64_t frame_address)
{
    struct stub_frame frame = errand->frame;
    frame.way_back = find_way_back(thread->registers);
    struct user_regs_struct registers = thread->registers;
    registers.rip = errand->code;
    registers.rsp = frame_address;
    registers.orig_rax = -1; /* Or the kernel would restart the interrupted call, inside the stub. */
    return process_write(process, frame_address, &frame, sizeof frame) && write_stub(thread, errand->code) &&
           !thread_set_registers(thread, &registers);
}

static int explain_stop(const struct process *process, enum stop stop, struct failure *why)
{
    if (stop == STOP_ENDED)
        return FAIL(why, -ESRCH, "process %d ended while the injector was being loaded", process->pid);
    if (stop == STOP_JOB_CONTROL)
        return FAIL(why, -EBUSY, "process %d was stopped while the injector was being loaded; continue it, and retry",
                    process->pid);
    return FAIL(why, -ETIMEDOUT, "process %d is slow to start a thread, and goes on trying; attach again later",
                process->pid);
}

int errand_run(const struct process *process, const struct errand *errand, struct thread *thread, int64_t deadline_ns,
               uint64_t *job, struct failure *why)
{
    const struct user_regs_struct home = thread->registers;
    uint64_t frame = home.rsp - RED_ZONE_SIZE - sizeof errand->frame;
    uint64_t leaving = errand->code + (stub_leaving - stub_start);
    if (!send_off(process, errand, thread, frame))
        return -EAGAIN;

    enum stop stop = thread_run_to_system_call(thread, deadline_ns);
    if (stop == STOP_SIGNAL) {
        /* The stub has not blocked signals yet, and this one must interrupt the program's own call. */
        thread_set_registers(thread, &home);
        return -EAGAIN;
    }
    while (stop != STOP_SYSTEM_CALL || thread->registers.rip != leaving) {
        if (stop == STOP_ENDED || stop == STOP_JOB_CONTROL || stop == STOP_OVERDUE)
            return explain_stop(process, stop, why);
        stop = thread_run_to_system_call(thread, deadline_ns);
    }
    int64_t outcome = -ESRCH;
    process_read(process, frame + FRAME_OUTCOME, &outcome, sizeof outcome);

    /* From here the kernel itself restarts the program's call, or fails it for a signal that has been waiting. */
    stop = thread_finish_system_call(thread, deadline_ns);
    if (stop != STOP_ENDED && stop != STOP_OVERDUE && thread->registers.rip == leaving)
        thread_set_registers(thread, &home);
    if (outcome < 0)
        return FAIL(why, -EIO, "process %d cannot start a thread: %s; look at its limits on threads and memory",
                    process->pid, strerror(-outcome));
    *job = outcome;
    return 0;
}
