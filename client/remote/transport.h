/* Starts `gputrace node` on another machine, through the user's ssh or as a step of a Slurm job. */
#pragma once

#include <sys/types.h>

#include "client/remote/host_list.h"

/* The ssh or srun, in a session of its own so that Ctrl-C does not cut the line, and our ends of its streams. */
struct transport {
    pid_t pid;
    int input; /* A socket. */
    int output;
    int errors;
};

/* Through ssh if `job` is NULL. */
int transport_start(struct transport *transport, const char *host, const char *job, struct failure *why);

/* Asks Slurm for the nodes of a running job. `*id`, for the caller to free, is its number even if `job` is "12_3". */
int transport_find_job(const char *job, char **id, struct host_list *hosts, struct failure *why);
