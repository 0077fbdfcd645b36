/* Whom a process connects to unasked, to be attached or to resume. That listener can read its kernels' code and data.
 */
#pragma once

#include "common/failure.h"

/*
 * As socket_connect, but fails with -EPERM unless the listener is root or this user, or else listens in a folder that
 * only they can have given it, as the service's own user does.
 */
int trust_connect(const char *path, int timeout_ms, struct failure *why);
