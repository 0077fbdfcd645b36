/* Writes to the daemon's socket, and tells a daemon that is busy from one that is stopped. */
#pragma once

#include <stdatomic.h>

#include "common/bytes.h"
#include "common/failure.h"
#include "injector/descriptor.h"

/*
 * Both set `is_capped` if the daemon says so meanwhile. They return -ETIMEDOUT once it has said nothing for
 * `settings.silence_ms`, or taken nothing for `settings.stall_ms`, -ECONNREFUSED for a refusal, and -EBADF if the
 * program has closed the socket.
 */
int delivery_send(struct descriptor socket, struct bytes frames, atomic_bool *is_capped, struct failure *why);
int delivery_await_stored(struct descriptor socket, atomic_bool *is_capped, struct failure *why);
