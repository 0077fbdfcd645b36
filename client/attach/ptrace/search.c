/* Threads that a stop disturbs least are tried first, and those that it would harm are never stopped. */
#include "client/attach/ptrace/search.h"

#include <dirent.h>
#include <errno.h>

#include "client/attach/ptrace/access.h"
#include "client/attach/ptrace/safe_point.h"
#include "client/attach/ptrace/system_call.h"
#include "common/clock.h"

DEFINE_AUTO(DIR *, closedir)

#define SEARCH_NS (3 * NS_PER_S)
#define STOP_NS (5 * NS_PER_S)
#define PAUSE_NS (200 * NS_PER_US)

/* How long better threads are sought before one with that activity is stopped. */
static const int64_t DELAY_NS[] = {
    [ACTIVITY_WAITING] = 0,
    [ACTIVITY_RUNNING] = 5 * NS_PER_MS,
    [ACTIVITY_TIMED_WAIT] = 100 * NS_PER_MS,
    [ACTIVITY_FRAGILE] = INT64_MAX,
};

struct search {
    struct process *process;
    const struct errand *errand;
    int64_t start_ns;
    int rounds;
    const char *objection; /* The latest. */
    uint64_t job;
    struct failure *why;
};

static int use_stopped_thread(struct search *search, struct thread *thread, enum stop stop)
{
    if (stop != STOP_JOB_CONTROL && system_call_undo_eintr(&thread->registers))
        thread_set_registers(thread, &thread->registers);
    search->objection = stop == STOP_REQUESTED ? safe_point_objection(search->process, thread) : "taking a signal";
    if (search->objection)
        return -EAGAIN;
    search->objection = "taking a signal, or out of stack";
    return errand_run(search->process, search->errand, thread, clock_monotonic_ns() + STOP_NS, &search->job,
                      search->why);
}

static int try_thread(struct search *search, pid_t id)
{
    struct thread thread = { .id = id };
    if (thread_seize(&thread)) {
        search->objection = "ending, or held by a debugger";
        return -EAGAIN;
    }
    enum stop stop = thread_interrupt(&thread, clock_monotonic_ns() + STOP_NS);
    if (stop == STOP_ENDED)
        return -EAGAIN;
    if (stop == STOP_OVERDUE)
        return FAIL(search->why, -ETIMEDOUT, "thread %d of process %d is stuck in the kernel; attach again later", id,
                    search->process->pid);
    int err = use_stopped_thread(search, &thread, stop);
    thread_release(&thread);
    return err;
}

static int try_each_thread(struct search *search)
{
    pid_t pid = search->process->pid;
    int err = access_check(pid, search->why);
    if (err)
        return err;
    char byte;
    AUTO(closedir) DIR *threads = opendir(proc_path(pid, "task").text);
    if (!threads || !process_read(search->process, search->errand->code, &byte, 1))
        return FAIL(search->why, -ESRCH, "process %d has just ended or become another program", pid);
    process_list_modules(search->process);
    int64_t elapsed_ns = search->rounds++ ? clock_monotonic_ns() - search->start_ns : 0;
    err = -EAGAIN;
    for (const struct dirent *entry; err == -EAGAIN && (entry = readdir(threads));) {
        pid_t id = atoi(entry->d_name);
        if (id > 0 && elapsed_ns >= DELAY_NS[system_call_peek(id)])
            err = try_thread(search, id);
    }
    return err;
}

int search_for_thread(struct process *process, const struct errand *errand, pid_t client, uint64_t *job,
                      struct failure *why)
{
    struct search search = {
        .process = process,
        .errand = errand,
        .start_ns = clock_monotonic_ns(),
        .objection = "in a system call that a stop could cut short",
        .why = why,
    };
    while (clock_monotonic_ns() - search.start_ns < SEARCH_NS && getppid() == client) {
        int err = try_each_thread(&search);
        if (err != -EAGAIN) {
            *job = search.job;
            return err;
        }
        clock_sleep_ns(PAUSE_NS);
    }
    return FAIL(why, -EAGAIN,
                "no thread of process %d came to a safe point for loading a library in %d s (the last one was %s); try "
                "again, or " WITHOUT_PTRACE,
                process->pid, (int)(SEARCH_NS / NS_PER_S), search.objection);
}
