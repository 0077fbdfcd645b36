/* Waits for a daemon that is busy, which says so every second, and gives up on one that is frozen. */
#pragma once

#include <errno.h>

#include "proto/socket.h"

enum {
    /* Longer than gputraced waits for a locked database, so that its own message comes first. */
    DAEMON_BUSY_MS = 150000,
    DAEMON_NO_LIMIT = -1,
};

/* What these return for a daemon that has fallen silent. One of this process's own is continued and waited for. */
#define DAEMON_IS_FROZEN (-ETIME)

/* As socket_receive, where `busy_ms` bounds the wait for a daemon that is not silent. */
int daemon_await(int fd, Wire__Envelope__BodyCase expected, Wire__Envelope **out, int busy_ms, struct failure *why);

/* For a caller that waits by itself, and has heard nothing since it asked. It does not block. */
int daemon_check_silence(int fd, int64_t asked_ns, struct failure *why);

/* For a sender that expects no answer yet: what the daemon says while these wait is dropped, but for a Refusal. */
int daemon_send_bytes(int fd, struct bytes bytes, struct failure *why);
int daemon_send(int fd, const Wire__Envelope *envelope, struct failure *why);
