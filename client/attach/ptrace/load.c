/*
 * The tracer is a child in a session of its own. So no key or signal meant for the client catches it with a thread
 * stopped, and its exit lets go of a thread that would not stop.
 */
#include "client/attach/ptrace/load.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "client/attach/ptrace/access.h"
#include "client/attach/ptrace/search.h"
#include "common/clock.h"

#define LOADING_NS (20 * NS_PER_S)
#define POLL_NS (500 * NS_PER_US)

/* In memory that the client shares with the tracer. */
struct answer {
    int error;
    uint64_t job;
    struct failure why;
};

static int prepare(pid_t pid, struct process **process, struct errand *errand, struct failure *why)
{
    int err = access_check(pid, why);
    if (!err)
        err = process_open(pid, process, why);
    return err ? err : errand_plan(*process, errand, why);
}

int ptrace_check(pid_t pid, struct failure *why)
{
    AUTO(process_close) struct process *process = NULL;
    struct errand errand;
    return prepare(pid, &process, &errand, why);
}

static int copy_path(char *field, size_t size, const char *path, struct failure *why)
{
    if (path[0] != '/' || strlen(path) >= size)
        return FAIL(why, -EINVAL, "need an absolute path of under %zu bytes, not %s", size, path);
    memcpy(field, path, strlen(path) + 1);
    return 0;
}

/* A path that we lack as well is not the container's fault. */
static int check_visible(const struct process *process, const char *path, struct failure *why)
{
    AUTO(close) int file = process_open_path(process, path);
    if (file < 0 && errno == ENOENT && !access(path, F_OK))
        return FAIL(why, -ENOENT,
                    "process %d is in a container that cannot see %s; mount it there at the same path, or run gputrace "
                    "inside the container",
                    process->pid, path);
    return 0;
}

static int describe_job(const struct process *process, struct stub_job *job, const char *library,
                        const char *socket_path, struct failure *why)
{
    static const char ENTRY[] = "gputrace_start_agent";
    memcpy(job->symbol, ENTRY, sizeof ENTRY);
    int err = copy_path(job->library, sizeof job->library, library, why);
    if (!err)
        err = copy_path(job->socket, sizeof job->socket, socket_path, why);
    return err ? err : check_visible(process, library, why);
}

static _Noreturn void be_tracer(struct process *process, const struct errand *errand, pid_t client,
                                struct answer *answer)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    setsid();
    answer->error = search_for_thread(process, errand, client, &answer->job, &answer->why);
    _exit(0);
}

static int run_tracer(struct process *process, const struct errand *errand, uint64_t *job, struct failure *why)
{
    struct answer *answer = mmap(NULL, sizeof *answer, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (answer == MAP_FAILED)
        return FAIL(why, -ENOMEM, "out of memory");
    answer->error = FAIL(&answer->why, -EINTR, "the tracer of process %d was killed; attach again", process->pid);
    pid_t client = getpid(), tracer = fork();
    if (tracer == 0)
        be_tracer(process, errand, client, answer);
    if (tracer < 0)
        answer->error = FAIL(&answer->why, -EAGAIN, "cannot start a tracer: %s", strerror(errno));
    else
        TEMP_FAILURE_RETRY(waitpid(tracer, NULL, 0));
    *job = answer->job;
    int err = answer->error ? FAIL(why, answer->error, "%s", answer->why.message) : 0;
    munmap(answer, sizeof *answer);
    return err;
}

static int await_job(const struct process *process, uint64_t address, struct failure *why)
{
    pid_t pid = process->pid;
    int64_t deadline_ns = clock_monotonic_ns() + LOADING_NS;
    uint32_t state;
    while (process_read(process, address + JOB_STATE, &state, sizeof state) && state == JOB_PENDING) {
        if (clock_monotonic_ns() > deadline_ns)
            return FAIL(why, -ETIMEDOUT, "process %d is still loading the injector after %d s; attach again later", pid,
                        (int)(LOADING_NS / NS_PER_S));
        int err = access_check_running(pid, why);
        if (err)
            return err;
        clock_sleep_ns(POLL_NS);
    }
    /* The state is written last, so the rest is read after it. */
    struct stub_job job;
    if (!process_read(process, address, &job, sizeof job))
        return FAIL(why, -ESRCH, "process %d ended while the injector was being loaded", pid);
    if (job.state != JOB_CALLED)
        return FAIL(why, -EIO, "process %d cannot load the injector: %.*s", pid, JOB_MESSAGE_SIZE, job.message);
    if (job.result)
        return FAIL(why, -EIO, "the injector cannot start in process %d: %s", pid, strerror(abs(job.result)));
    return 0;
}

int ptrace_load_injector(pid_t pid, const char *library, const char *socket_path, struct failure *why)
{
    AUTO(process_close) struct process *process = NULL;
    struct errand errand;
    uint64_t job;
    int err = prepare(pid, &process, &errand, why);
    if (!err)
        err = describe_job(process, &errand.frame.job, library, socket_path, why);
    if (!err)
        err = run_tracer(process, &errand, &job, why);
    return err ? err : await_job(process, job, why);
}
