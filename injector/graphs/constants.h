/* A twin's constants are copied before the replay, which is too early if the graph itself changes them. */
#pragma once

#include "injector/graphs/execs.h"

/* Whether a node writes to the constants of the function's module, or is given their address. */
bool constants_may_change(struct exec *exec, const struct function *function);

/* Call after any change to the exec. */
void constants_forget(struct exec *exec);
