/* A user's folder in the service: the daemon alone writes in it, and only that user reads. */
#pragma once

#include <sys/types.h>

#include "common/failure.h"

/* Creates the folder if it is missing. Files made in it from then on are readable by `reader`. */
int user_folder_prepare(const char *path, uid_t reader, struct failure *why);
