/* Holds each user to their limit on connections. */
#pragma once

#include "daemon/server.h"

/* For the listener, whose owner is the server. Takes `fd`, and makes a peer of it or turns it away, now or later. */
void admission_decide(void *owner, int fd, uid_t uid);

/* With those of the user's subordinate ids, and those whose connection has closed while their jobs wait. */
size_t admission_count_peers(const struct server *server, uid_t uid);
