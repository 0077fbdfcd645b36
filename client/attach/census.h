/* This machine's GPU processes: the user's own, or for root everyone's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/failure.h"

enum gpu_process_state {
    GPU_PROCESS_PLAIN, /* It has no injector. */
    GPU_PROCESS_IDLE,
    GPU_PROCESS_PAUSED,
    GPU_PROCESS_ATTACHED,
    GPU_PROCESS_TRACED,   /* From its start. */
    GPU_PROCESS_FORKED,   /* It only inherited the driver, as a data loader's worker does. */
    GPU_PROCESS_STARTING, /* It will get the injector once it uses CUDA. */
};

struct gpu_process {
    pid_t pid;
    uid_t uid;
    enum gpu_process_state state;
    char *command;
    char *job_id;       /* NULL for none. */
    int rank;           /* -1 for none. */
    int64_t session_id; /* 0 unless this user has attached to it through the service. */
    struct gpu_process *prev, *next;
};

/* Starts zeroed. */
struct census {
    struct gpu_process *processes; /* In order of pid. */
};

/* Reads /proc, and asks the service at `socket_path` if there is one. After a failure it holds what /proc said. */
int census_take(struct census *census, const char *socket_path, struct failure *why);

/* For a process that the user named. Returns NULL, and says why, if it is no GPU process of theirs. */
const struct gpu_process *census_find(struct census *census, pid_t pid, struct failure *why);

/* Says, without touching the process, whether an attach can work. `why` is a whole sentence that names it. */
int gpu_process_check(const struct gpu_process *process, struct failure *why);

const char *gpu_process_state_name(enum gpu_process_state state);

void census_release(struct census *census);

static inline void census_release_auto(struct census *census)
{
    census_release(census);
}
