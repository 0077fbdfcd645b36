/* The one thread of a process that waits to be attached. It makes no CUDA call. */
#pragma once

#include <stdbool.h>

#include "common/failure.h"

/*
 * Starts it, unless it is running. `socket_path`, unless NULL, is the service's. Only a process whose driver
 * `is_starting` can be paused, since any other has already loaded modules. Returns 0 or a negative errno.
 */
int agent_start(const char *socket_path, bool is_starting, struct failure *why);
