/* The user's probe, compiled and checked, as a file that the traced processes load. */
#pragma once

#include "common/failure.h"

/* Starts zeroed. */
struct probe_image {
    char *folder;
    char *path;
};

/* Names the file in PROBE_IMAGE_VARIABLE, for a child to inherit. `program` is the one to be traced. */
int probe_image_make(struct probe_image *image, const char *source_path, const char *program, struct failure *why);

/* Removes the file, if there is one. */
void probe_image_release(struct probe_image *image);
