/*
 * Where a process and a private daemon meet: an abstract Unix socket that is named for the process. It leaves no file
 * behind, and is found from a job that has a /tmp of its own. Anyone can take a name, so each side checks the other.
 */
#pragma once

#include "proto/socket.h"

/* Stands for the calling process. */
#define RENDEZVOUS_SELF 0

/* Starts zeroed. */
struct rendezvous {
    struct sockaddr_un address;
    socklen_t size;
};

/* The name is the same from inside the process's pid namespace and from outside. Returns 0 or a negative errno. */
int rendezvous_locate(struct rendezvous *place, pid_t pid);

/*
 * Never waits. Returns a close-on-exec descriptor, -ECONNREFUSED if nobody listens, -EPERM if the listener is neither
 * `owner` nor root, or another negative errno.
 */
int rendezvous_connect(socket_maker *make, const struct rendezvous *place, uid_t owner);
