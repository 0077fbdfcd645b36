/* Puts a finished database where other machines may be putting theirs. No file there is ever changed in place. */
#pragma once

#include "common/failure.h"

/* Refuses a destination that cannot work, before anything is recorded. It makes a folder that is missing. */
int publish_check(const char *destination, struct failure *why);

/*
 * Copies the scratch database `local` into the folder `destination` as STEM.db, or adds its sessions to the file of
 * that name. If the file cannot take them, it says so and puts the copy beside it. `*path`, for the caller to free, is
 * where they are now. `local` stays.
 */
int publish(const char *local, const char *destination, const char *stem, char **path, struct failure *why);
