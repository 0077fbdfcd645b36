/* Commands and names are arbitrary bytes, but Python refuses to read TEXT that is not UTF-8. */
#pragma once

#include <stdbool.h>

bool utf8_is_valid(const char *text);

/* Returns a copy with U+FFFD for each byte that is no part of a character, or NULL. The caller frees it. */
char *utf8_repair(const char *text);
