/* Whom a process lets attach to it. Whoever can do that can read its kernels' code and data. */
#pragma once

#include <stdbool.h>

/*
 * Whether the listener that `fd` has reached at `path` is root or this user, or else listens in a folder that only
 * they can have given it, as the service's own user does.
 */
bool trust_listener(int fd, const char *path);
