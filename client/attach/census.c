/* Tells each process's state from /proc, and corrects that with what the daemons know. */
#include "client/attach/census.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <utlist.h>

#include "client/attach/procfs.h"
#include "client/attach/ptrace/load.h"
#include "client/attach/roster.h"
#include "client/cli.h"

static bool may_see(uid_t owner)
{
    return geteuid() == 0 || geteuid() == owner;
}

static bool variable_holds(pid_t pid, const char *name, const char *part)
{
    AUTO(free) char *value = procfs_variable(pid, name);
    return value && strstr(value, part);
}

static bool was_given_injector(pid_t pid)
{
    return variable_holds(pid, "CUDA_INJECTION64_PATH", "libgputrace") ||
           variable_holds(pid, "LD_PRELOAD", "libgputrace");
}

static bool uses_cuda(struct cuda_use use)
{
    return use.has_driver || use.has_gpu_open;
}

/* A fork copies mappings and descriptors, but no threads. */
static bool is_forked_worker(pid_t pid, const struct process_status *status)
{
    return status->is_bare_fork && uses_cuda(procfs_read_cuda_use(status->parent)) && !procfs_has_cuda_thread(pid);
}

static bool has_private_daemon(pid_t pid, uid_t owner)
{
    AUTO(close) int fd = roster_connect_private(pid, owner);
    return fd >= 0;
}

static enum gpu_process_state read_state(pid_t pid, const struct process_status *status, struct cuda_use use)
{
    if (has_private_daemon(pid, status->uid))
        return GPU_PROCESS_ATTACHED;
    if (is_forked_worker(pid, status))
        return GPU_PROCESS_FORKED;
    if (was_given_injector(pid) && variable_holds(pid, "GPUTRACE_COLLECT", ""))
        return GPU_PROCESS_TRACED;
    if (!use.has_injector)
        return was_given_injector(pid) && !use.has_gpu_open ? GPU_PROCESS_STARTING : GPU_PROCESS_PLAIN;
    return variable_holds(pid, "GPUTRACE_PAUSED", "1") ? GPU_PROCESS_PAUSED : GPU_PROCESS_IDLE;
}

static int compare_pids(const struct gpu_process *one, const struct gpu_process *other)
{
    return one->pid - other->pid;
}

static struct gpu_process *add(struct census *census, pid_t pid, uid_t uid, enum gpu_process_state state)
{
    struct gpu_process *process = cli_allocated(malloc(sizeof *process));
    *process = (struct gpu_process){
        .pid = pid,
        .uid = uid,
        .state = state,
        .command = procfs_command(pid) ?: cli_format("%s", ""),
        .job_id = procfs_job_id(pid),
        .rank = procfs_rank(pid),
    };
    DL_INSERT_INORDER(census->processes, process, compare_pids);
    return process;
}

static void add_if_on_gpu(struct census *census, pid_t pid)
{
    struct process_status status;
    if (!procfs_read_status(pid, &status) || !may_see(status.uid))
        return;
    struct cuda_use use = procfs_read_cuda_use(pid);
    if (uses_cuda(use))
        add(census, pid, status.uid, read_state(pid, &status, use));
}

static bool descends_from(pid_t pid, pid_t ancestor)
{
    struct process_status status = { .parent = pid };
    while (procfs_read_status(status.parent, &status))
        if (status.parent == ancestor)
            return true;
    return false;
}

static const struct gpu_process *find_descendant(const struct census *census, pid_t ancestor)
{
    for (const struct gpu_process *next = census->processes; next; next = next->next)
        if (next->state != GPU_PROCESS_FORKED && descends_from(next->pid, ancestor))
            return next;
    return NULL;
}

static void discard(struct census *census, struct gpu_process *process)
{
    DL_DELETE(census->processes, process);
    free(process->command);
    free(process->job_id);
    free(process);
}

/* Such as torchrun, which has the driver from its imports, and leaves the GPUs to the processes that it starts. */
static bool is_only_launcher(const struct census *census, const struct gpu_process *process)
{
    return (process->state == GPU_PROCESS_PLAIN || process->state == GPU_PROCESS_STARTING) &&
           find_descendant(census, process->pid) && !procfs_read_cuda_use(process->pid).has_gpu_open &&
           !procfs_has_cuda_thread(process->pid);
}

static void discard_launchers(struct census *census)
{
    for (struct gpu_process *process = census->processes, *next; process; process = next) {
        next = process->next;
        if (is_only_launcher(census, process))
            discard(census, process);
    }
}

static int scan_proc(struct census *census, struct failure *why)
{
    DIR *folder = opendir("/proc");
    if (!folder)
        return FAIL(why, -EIO, "cannot read /proc: %s", strerror(errno));
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            add_if_on_gpu(census, pid);
    }
    closedir(folder);
    discard_launchers(census);
    return 0;
}

static struct gpu_process *find(const struct census *census, pid_t pid)
{
    struct gpu_process *process;
    DL_SEARCH_SCALAR(census->processes, process, pid, pid);
    return process;
}

/* A process knows the variables that it set itself, and /proc does not. */
static void take_registration(struct gpu_process *process, const Wire__Registration *registration)
{
    if (!*process->command) {
        free(process->command);
        process->command = cli_format("%s", registration->command);
    }
    if (!process->job_id && registration->job_id)
        process->job_id = cli_format("%s", registration->job_id);
    if (registration->has_rank)
        process->rank = registration->rank;
}

static void add_registered(struct census *census, pid_t pid, const Wire__Listed *listed)
{
    struct gpu_process *process = find(census, pid) ?: add(census, pid, listed->uid, GPU_PROCESS_IDLE);
    take_registration(process, listed->registration);
    process->session_id = listed->session_id;
    if (listed->has_attached_uid || has_private_daemon(pid, listed->uid))
        process->state = GPU_PROCESS_ATTACHED;
    else if (listed->registration->mode == WIRE__REGISTRATION__MODE__PAUSED)
        process->state = GPU_PROCESS_PAUSED;
    else
        process->state = GPU_PROCESS_IDLE;
}

int census_take(struct census *census, const char *socket_path, struct failure *why)
{
    int err = scan_proc(census, why);
    if (err)
        return err;
    AUTO(close) int fd = roster_connect_service(socket_path, why);
    if (fd < 0)
        return fd == -ECONNREFUSED ? 0 : fd;
    AUTO(roster_release) struct roster roster = { 0 };
    err = roster_read(&roster, fd, why);
    for (size_t i = 0; i < roster.count; i++)
        add_registered(census, roster.entries[i].pid, roster.entries[i].listed);
    return err;
}

static const struct gpu_process *find_starting(struct census *census, pid_t pid, uid_t owner, struct failure *why)
{
    const struct gpu_process *descendant = find_descendant(census, pid);
    if (descendant)
        failure_describe(why, "process %d does not use CUDA, but %d, which it started, does; see `gputrace ps`", pid,
                         descendant->pid);
    else if (was_given_injector(pid) && !variable_holds(pid, "GPUTRACE_COLLECT", ""))
        return add(census, pid, owner, has_private_daemon(pid, owner) ? GPU_PROCESS_ATTACHED : GPU_PROCESS_STARTING);
    else
        failure_describe(why, "process %d does not use CUDA, or not yet; `gputrace ps` lists those that do", pid);
    return NULL;
}

const struct gpu_process *census_find(struct census *census, pid_t pid, struct failure *why)
{
    const struct gpu_process *process = find(census, pid);
    if (process)
        return process;
    struct process_status status;
    if (!procfs_read_status(pid, &status))
        failure_describe(why, "there is no process %d on this machine; `gputrace ps` lists its GPU processes", pid);
    else if (!may_see(status.uid))
        failure_describe(why, "process %d is another user's; only its owner and root can trace it", pid);
    else
        return find_starting(census, pid, status.uid, why);
    return NULL;
}

int gpu_process_check(const struct gpu_process *process, struct failure *why)
{
    pid_t pid = process->pid;
    struct process_status status;
    switch (process->state) {
    case GPU_PROCESS_PLAIN:
        return ptrace_check(pid, why);
    case GPU_PROCESS_ATTACHED:
        return FAIL(why, -EBUSY, "process %d is already attached; `gputrace detach %d` ends that", pid, pid);
    case GPU_PROCESS_TRACED:
        return FAIL(why, -EBUSY, "process %d has been traced from its start; `gputrace top` shows its kernels", pid);
    case GPU_PROCESS_FORKED:
        return FAIL(why, -ENOTSUP, "process %d is a fork that has not used CUDA itself; attach to its parent", pid);
    default:
        if (procfs_read_status(pid, &status) && status.is_stopped)
            return FAIL(why, -EBUSY, "process %d is stopped; let it go on first, as with `kill -CONT %d`", pid, pid);
        return 0;
    }
}

const char *gpu_process_state_name(enum gpu_process_state state)
{
    static const char *const NAMES[] = {
        [GPU_PROCESS_PLAIN] = "untraced",    [GPU_PROCESS_IDLE] = "idle",     [GPU_PROCESS_PAUSED] = "paused",
        [GPU_PROCESS_ATTACHED] = "attached", [GPU_PROCESS_TRACED] = "traced", [GPU_PROCESS_FORKED] = "forked",
        [GPU_PROCESS_STARTING] = "starting",
    };
    return NAMES[state];
}

void census_release(struct census *census)
{
    while (census->processes)
        discard(census, census->processes);
}
