/* A twin's constants are copied before the replay, which is too early if the graph itself changes them. */
#pragma once

#include "injector/graphs/execs.h"

/*
 * Whether a node writes to the constants of the function's module, is given their address, or waits for something that
 * may. Also true on another context's stream, since a copy could not be ordered before the replay there.
 */
bool constants_may_change(struct exec *exec, const struct function *function, const struct context *stream_context);

/* Call after any change to the exec. */
void constants_forget(struct exec *exec);
