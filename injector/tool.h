/* The user's probe, which the launcher has compiled. */
#pragma once

#include "sass/user/tool.h"

/* Loads it, if the selection names one. Call once, before any other thread of ours exists. */
int tool_load(struct failure *why);

/* NULL for none. */
const struct user_tool *tool_get(void);

/* Tells the daemon its names. */
int tool_announce(struct failure *why);
