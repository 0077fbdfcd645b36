/* Keeps counters in pages of neighbouring blocks: a launch can have millions of warps, or a few of a huge grid. */
#include "schema/warp_counters.h"

#include <stdlib.h>
#include <uthash.h>

enum {
    PAGE_BLOCKS = 64
};

struct counter_page {
    uint64_t key;
    uint64_t counters[PAGE_BLOCKS];
    UT_hash_handle hh;
};

static struct counter_page *find_page(struct warp_counters *counters, uint64_t key)
{
    struct counter_page *page = NULL;
    HASH_FIND(hh, counters->pages, &key, sizeof key, page);
    if (page)
        return page;
    page = calloc(1, sizeof *page);
    if (!page)
        return NULL;
    page->key = key;
    HASH_ADD(hh, counters->pages, key, sizeof key, page);
    if (page->hh.tbl)
        return page;
    free(page);
    return NULL;
}

uint64_t *warp_counters_find(struct warp_counters *counters, uint32_t block, uint8_t warp)
{
    uint64_t key = (uint64_t)(block / PAGE_BLOCKS) << 8 | warp;
    if (!counters->last_used || counters->last_used->key != key)
        counters->last_used = find_page(counters, key);
    return counters->last_used ? &counters->last_used->counters[block % PAGE_BLOCKS] : NULL;
}

void warp_counters_clear(struct warp_counters *counters)
{
    struct counter_page *page = counters->pages;
    HASH_CLEAR(hh, counters->pages);
    while (page) {
        struct counter_page *next = page->hh.next;
        free(page);
        page = next;
    }
    counters->last_used = NULL;
}
