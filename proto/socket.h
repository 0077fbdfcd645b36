/* The blocking end of a connection to the daemon. Nothing here raises SIGPIPE, and every wait is bounded. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "proto/frame.h"

/* Returns 0, or -ENAMETOOLONG for a path that no socket can have. */
int socket_address_fill(struct sockaddr_un *address, const char *path, struct failure *why);

/* As socket(), with these flags. It is close-on-exec, and never stands in for a standard stream that is closed. */
int socket_create(int flags);

/* socket_create, or a function that does as it does. */
typedef int socket_maker(int flags);

/* Who connected or listened at the other end. Its pid is 0 if it has none in this namespace. Returns 0 or an error. */
int socket_peer(int fd, struct ucred *out);

/* Returns a close-on-exec descriptor, or a negative errno. A negative timeout, here and below, means none. */
int socket_connect(const char *path, int timeout_ms, struct failure *why);
int socket_connect_with(socket_maker *make, const char *path, int timeout_ms, struct failure *why);

/* When a timeout that starts now ends, on the monotonic clock. With none, INT64_MAX. */
int64_t socket_deadline_after(int timeout_ms);

/* Sends some of `*rest` and takes that off it. Returns 0, -ETIMEDOUT if nothing could be sent, or another error. */
int socket_send_some(int fd, struct bytes *rest, int timeout_ms);

int socket_send_bytes(int fd, struct bytes bytes, int timeout_ms, struct failure *why);
int socket_send(int fd, const Wire__Envelope *envelope, int timeout_ms, struct failure *why);

#define SOCKET_ANY_KIND WIRE__ENVELOPE__BODY__NOT_SET

/* Reads until an envelope of the `expected` kind, which the caller frees. A Refusal is -ECONNREFUSED with its text. */
int socket_receive(int fd, Wire__Envelope__BodyCase expected, Wire__Envelope **out, int timeout_ms,
                   struct failure *why);

/* Words an error of socket_send_some, and returns it. */
int socket_describe_error(struct failure *why, int err);
