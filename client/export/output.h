/* The file that an export goes to. A NULL `path` is standard output. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "common/failure.h"

/* Replaces any file but a database. Returns NULL if it fails. */
FILE *export_output_open(const char *path, bool appends, struct failure *why);

/* Returns 0, or a negative errno if anything could not be written. */
int export_output_close(FILE *out, const char *path, struct failure *why);
