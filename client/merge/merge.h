/* Copies the sessions of one database into another. */
#pragma once

#include <stdint.h>

#include "common/failure.h"

/* What became of the sessions of the files merged so far. */
struct merge_tally {
    int64_t added;
    int64_t updated; /* They were still running when first merged. */
    int64_t unchanged;
};

/*
 * Copies every session of `from` that `into` lacks, all or nothing, and creates `into` if it is missing. `from` is only
 * read. Returns 0 or a negative errno, as database.h lists them.
 */
int merge_database(const char *into, const char *from, struct failure *why);
