/* The URL of a ClickHouse server, as a user types it. */
#pragma once

#include "common/failure.h"

enum {
    MOST_URL_BYTES = 2000
};

struct address {
    /* Without the path and parameters, which may hold a secret. For messages. */
    char server[MOST_URL_BYTES + 16];
    /* It names a database, and more parameters can follow an '&'. */
    char url[MOST_URL_BYTES + 64];
};

/* Returns 0 or -EINVAL. `why` never quotes the text. */
int address_parse(const char *text, struct address *address, struct failure *why);
