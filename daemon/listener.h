/* The listening socket and its file. */
#pragma once

#include <stdbool.h>
#include <uv.h>

#include "common/failure.h"

/* Starts zeroed but for `accepted` and `owner`. */
struct listener {
    /* Takes `fd`. `uid` is the client's, on the kernel's word. */
    void (*accepted)(void *owner, int fd, uid_t uid);
    void *owner;

    bool is_listening;
    const char *path; /* NULL for a socket that it was given. */
    int fd;
    uv_poll_t watcher;
    uv_timer_t retry;
};

/* Replaces a socket that a dead daemon left at `path`, but no other file. `path` must outlast the listener. */
int listener_open(struct listener *listener, uv_loop_t *loop, const char *path, mode_t mode, struct failure *why);

/* Takes `fd`, which is listening already. Clients that come after listener_close wait in it for the next daemon. */
int listener_adopt(struct listener *listener, uv_loop_t *loop, int fd, struct failure *why);

/* Accepts every client that has connected so far. Returns false if some must wait, for lack of descriptors. */
bool listener_accept_waiting(struct listener *listener);

/* Removes a socket of its own, and accepts the clients that were already in. */
void listener_close(struct listener *listener);
