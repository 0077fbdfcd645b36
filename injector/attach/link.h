/* A control connection, on which a process waits for a daemon's orders. */
#pragma once

#include "injector/descriptor.h"
#include "proto/envelope.h"

struct link {
    const char *path; /* The service's socket, or NULL for a private daemon. */
    struct descriptor socket;
    int64_t retry_ns;
    struct buffer input;
};

/* Returns a new connection to the link's daemon, if that can be trusted, or a negative errno. */
int link_dial(const struct link *link, struct failure *why);

/* Returns -1 while the link is down. */
int link_fd(const struct link *link);

/* Connects and registers, if the link is down and it is time to try again. */
void link_tend(struct link *link);

/* Takes the next message, without waiting. Returns NULL if there is none yet, or the link has gone down. */
Wire__Envelope *link_receive(struct link *link);

void link_send(struct link *link, const Wire__Envelope *envelope);

void link_close(struct link *link, int64_t retry_after_ns);
