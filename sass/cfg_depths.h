/* Works out how deep in loops and calls each block of a control-flow graph is. */
#pragma once

#include "sass/cfg.h"

/* Needs the blocks with their successors and routines. Returns 0 or -ENOMEM. */
int cfg_measure_depths(struct cfg *cfg);
