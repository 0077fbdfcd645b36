/* Tells the daemon who this process is. */
#pragma once

#include "common/failure.h"

/* Connects, and joins the launcher's session or starts one. Returns the descriptor, or a negative errno. */
int greeting_connect(struct failure *why);
