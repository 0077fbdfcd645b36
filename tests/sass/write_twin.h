/* Finishes an edit, and writes it to FOLDER/SYMBOL.cubin unless the folder is NULL. */
#pragma once

#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "sass/cubin_edit.h"

static inline int write_twin(struct cubin_edit *edit, const char *folder, uint32_t symbol, struct failure *why)
{
    AUTO(buffer_release) struct buffer image = { 0 };
    int err = cubin_edit_finish(edit, &image, why);
    if (err || !folder)
        return err;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%u.cubin", folder, symbol);
    FILE *file = fopen(path, "wb");
    if (!file)
        return FAIL(why, -EIO, "cannot write %s", path);
    fwrite(image.data, 1, image.size, file);
    return fclose(file);
}
