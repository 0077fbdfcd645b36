/* The blobs of a row of stored_layouts, which are arrays of 32-bit little-endian words. */
#pragma once

#include <endian.h>
#include <string.h>

#include "common/bytes.h"

/* The words of each memory site. */
enum layout_site_word {
    SITE_PC,
    SITE_SPACE,
    SITE_KIND,
    SITE_WIDTH,
    SITE_HAS_COST,
    SITE_WORD_COUNT,
};

static inline size_t layout_word_count(struct bytes blob)
{
    return blob.size / sizeof(uint32_t);
}

static inline uint32_t layout_word(struct bytes blob, size_t index)
{
    uint32_t word = 0;
    memcpy(&word, blob.data + index * sizeof word, sizeof word);
    return le32toh(word);
}

static inline size_t layout_site_count(struct bytes sites)
{
    return layout_word_count(sites) / SITE_WORD_COUNT;
}

static inline uint32_t layout_site_word(struct bytes sites, size_t site, enum layout_site_word word)
{
    return layout_word(sites, site * SITE_WORD_COUNT + word);
}
