/* cuLaunch and cuLaunchGrid take a launch's block and parameters from state that earlier calls left in the function. */
#pragma once

#include "injector/hooks/hooks.h"
#include "injector/plan.h"

hook legacy_after_change;

/* Fills in the block, and parameters that last until the function's state changes. Returns false if it has none. */
bool legacy_read(CUfunction function, struct shape *shape, struct launch_target *out);

/* Gives a twin its original's state, but for its own parameters. */
void legacy_copy(CUfunction original, struct launch_target twin);
