/* Tells the daemon who this process is. */
#pragma once

#include "common/failure.h"

/* Connects, and joins the launcher's session or starts one. Returns the descriptor, or a negative errno. */
int greeting_connect(struct failure *why);

/* The same, on a connection that the caller has made. Returns 0 or a negative errno. */
int greeting_send(int fd, struct failure *why);

/* Opens a control connection, on which the process waits to be attached. */
int greeting_register(int fd);
