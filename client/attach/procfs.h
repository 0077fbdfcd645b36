/* What /proc says of a process. Whatever cannot be read counts as absent. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct process_status {
    pid_t parent;
    uid_t uid; /* The effective one. */
    bool is_stopped;
    bool is_bare_fork; /* It has not called exec since its fork. */
};

struct cuda_use {
    bool has_driver;
    bool has_gpu_open;
    bool has_injector;
};

/* Returns false for a process that is gone, for a zombie, and for a thread that is no process. */
bool procfs_read_status(pid_t pid, struct process_status *out);

struct cuda_use procfs_read_cuda_use(pid_t pid);

/* Whether one of the driver's threads, or the injector's, runs in it. */
bool procfs_has_cuda_thread(pid_t pid);

/* `kind` is as in /proc/PID/ns. Returns 0 if it is unknown. */
ino_t procfs_namespace(pid_t pid, const char *kind);

/* Each returns text for the caller to free, or NULL. A variable is as it was at the exec, and an empty one is unset. */
char *procfs_command(pid_t pid);
char *procfs_variable(pid_t pid, const char *name);
char *procfs_job_id(pid_t pid);

/* Returns -1 for none. */
int procfs_rank(pid_t pid);
