/* The processes that are registered with one daemon, as far as this user may see them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "proto/frame.h"

struct roster_entry {
    pid_t pid; /* As this process sees it. In a container, that is not the daemon's `listed->pid`. */
    const Wire__Listed *listed;
};

/* Starts zeroed. */
struct roster {
    struct roster_entry *entries;
    size_t count;
    Wire__Envelope **pages;
    size_t page_count;
};

/* Replaces the roster with that of the daemon at `fd`, which must have no other answer under way. */
int roster_read(struct roster *roster, int fd, struct failure *why);

/* Returns NULL if the process is not there. */
const Wire__Listed *roster_find(const struct roster *roster, pid_t pid);

void roster_release(struct roster *roster);

static inline void roster_release_auto(struct roster *roster)
{
    roster_release(roster);
}

/* Each returns a descriptor, -ECONNREFUSED if there is no such daemon, or another error. */
int roster_connect_service(const char *socket_path, struct failure *why);
int roster_connect_private(pid_t pid, uid_t owner);
