/* uthash for the one kind of map that ingest needs: from a number to a struct that the map owns. */
#pragma once

#include <stdint.h>
#include <uthash.h>

/* The first member of every struct in a map. */
struct id_entry {
    uint64_t key;
    UT_hash_handle hh;
};

/* Starts zeroed. */
struct id_map {
    struct id_entry *entries;
};

void *id_map_find(const struct id_map *map, uint64_t key);

/* Finds the entry, or adds a zeroed one of `size_bytes`. Returns NULL when out of memory. */
void *id_map_get(struct id_map *map, uint64_t key, size_t size_bytes);

void id_map_remove(struct id_map *map, void *entry);

/* `release`, unless NULL, frees what an entry points to. */
void id_map_clear(struct id_map *map, void (*release)(void *entry));

static inline size_t id_map_count(const struct id_map *map)
{
    return HASH_COUNT(map->entries);
}
