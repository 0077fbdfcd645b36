/* Reads a whole file, for tests of a library that does no I/O itself. */
#pragma once

#include <errno.h>
#include <stdio.h>

#include "common/bytes.h"

static inline int read_file(const char *path, struct buffer *out)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return -ENOENT;
    uint8_t chunk[1 << 16];
    int err = 0;
    while (!err && !feof(file)) {
        size_t size = fread(chunk, 1, sizeof chunk, file);
        err = ferror(file) ? -EIO : buffer_append(out, chunk, size);
    }
    fclose(file);
    return err;
}
