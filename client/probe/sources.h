/* The text of a probe file and of the user's headers beside it, as NVRTC takes them: with no byte order mark. */
#pragma once

#include "common/failure.h"

enum {
    SOURCES_MOST_HEADERS = 64, /* Of the user's. */
    SOURCES_STANDARD_HEADERS = 7,
};

/* Starts zeroed. */
struct sources {
    char *folder;
    char *text;
    int header_count;
    char *header_names[SOURCES_MOST_HEADERS + SOURCES_STANDARD_HEADERS];
    char *header_texts[SOURCES_MOST_HEADERS + SOURCES_STANDARD_HEADERS];
};

/* Any header that it does not read is left for the compiler to find, or to miss. */
int sources_read(struct sources *sources, const char *path, struct failure *why);

void sources_release(struct sources *sources);

static inline void sources_release_auto(struct sources *sources)
{
    sources_release(sources);
}
