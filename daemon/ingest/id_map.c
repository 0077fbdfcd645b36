/* Wraps uthash's macros. The build sets HASH_NONFATAL_OOM, so an entry that could not be added has no table. */
#include "daemon/ingest/id_map.h"

#include <stdlib.h>

void *id_map_find(const struct id_map *map, uint64_t key)
{
    struct id_entry *entry = NULL;
    HASH_FIND(hh, map->entries, &key, sizeof key, entry);
    return entry;
}

void *id_map_get(struct id_map *map, uint64_t key, size_t size_bytes)
{
    struct id_entry *entry = id_map_find(map, key);
    if (entry)
        return entry;
    entry = calloc(1, size_bytes);
    if (!entry)
        return NULL;
    entry->key = key;
    HASH_ADD(hh, map->entries, key, sizeof key, entry);
    if (entry->hh.tbl)
        return entry;
    free(entry);
    return NULL;
}

void id_map_remove(struct id_map *map, void *entry)
{
    HASH_DELETE(hh, map->entries, (struct id_entry *)entry);
    free(entry);
}

void id_map_clear(struct id_map *map, void (*release)(void *entry))
{
    struct id_entry *entry = map->entries;
    HASH_CLEAR(hh, map->entries);
    while (entry) {
        struct id_entry *next = entry->hh.next;
        if (release)
            release(entry);
        free(entry);
        entry = next;
    }
}
