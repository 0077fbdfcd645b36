/* Copies the sessions of one database into another. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/failure.h"

/*
 * Copies every session of `from` that `into` lacks, all or nothing, and creates `into` if it is missing. `from` is only
 * read. Returns 0 or a negative errno, as database.h lists them.
 */
int merge_database(const char *into, const char *from, struct failure *why);

/* What became of the sessions of the files merged so far. */
struct merge_tally {
    int64_t added;
    int64_t updated; /* They were still running when first merged. */
    int64_t unchanged;
    int64_t improved_kernels; /* They gained source lines or SASS text. */
};

/* Merges many files into one. Starts zeroed but for `path`, which is created once there is a file to merge. */
struct merge_output {
    const char *path;
    sqlite3 *db;
    struct merge_tally tally;
    bool has_failed; /* The fault was the output's, so other inputs would fare no better. */
};

/* As merge_database. */
int merge_output_add(struct merge_output *output, const char *from, struct failure *why);

void merge_output_close(struct merge_output *output);
