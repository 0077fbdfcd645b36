/* The near end of --host and --job: runs the command on every node, side by side. */
#pragma once

#include "client/remote/options.h"

/* `database` is where the traces are to come, or NULL. Returns the exit status. */
int origin_run(const struct nodes *nodes, const char *database);
