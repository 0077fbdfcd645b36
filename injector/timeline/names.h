/* The names of NVTX ranges and domains, as UTF-8 of a bounded length. */
#pragma once

#include <wchar.h>

#include "common/selection.h"

struct name {
    char text[RANGE_NAME_MAX_BYTES + 1];
};

/* These fill `out` and return its text, or return NULL for NULL. */
const char *name_from_bytes(const char *text, struct name *out);
const char *name_from_wide(const wchar_t *text, struct name *out);

/* Returns a copy that lasts, the same for equal names. When too many are kept it returns "", and counts the loss. */
const char *names_keep(const char *text);

void names_report_losses(void);
