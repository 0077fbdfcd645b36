/* Turns the user's probe file into a cubin. */
#pragma once

#include "common/bytes.h"
#include "common/failure.h"

/* The compiler's own messages go to stderr. `program` is the one to be traced: see nvrtc_load. */
int compiler_compile(const char *path, const char *program, struct buffer *cubin, struct failure *why);
