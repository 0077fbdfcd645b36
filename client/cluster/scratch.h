/* A database on this machine's own disk, in a private folder under $TMPDIR. */
#pragma once

#include "common/failure.h"

/* Makes the folder, and returns the path that the file `name` will have in it, or NULL. */
char *scratch_create(const char *name, struct failure *why);

/* Removes the database and its folder, and frees `path`. */
void scratch_remove(char *path);

static inline void scratch_remove_auto(char **path)
{
    if (*path)
        scratch_remove(*path);
}

/* Moves the log of a closed database into it, so that it is one file which many machines can read at once. */
int scratch_seal(const char *path, struct failure *why);
