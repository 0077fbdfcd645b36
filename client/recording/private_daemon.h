/* A gputraced that serves a single run. It stops when this process does, however that happens. */
#pragma once

#include <sys/types.h>

#include "common/failure.h"

/* Starts zeroed. */
struct private_daemon {
    pid_t pid;
    int fd; /* Its standard input, output and error. */
};

/* Returns once it listens. */
int private_daemon_start(struct private_daemon *daemon, const char *socket_path, const char *database_path,
                         struct failure *why);

/* Returns once it has closed the database. Does nothing for one that never started. */
void private_daemon_stop(struct private_daemon *daemon);

/* A path for a socket that nobody can guess, which the caller frees. */
char *private_socket_path(void);
