/* Holds one owner's texts at a time, since consecutive launches mostly share their kernel and process. */
#include "schema/text_map.h"

#include <errno.h>
#include <stdlib.h>

SQLITE_EXTENSION_INIT3

struct entry {
    int64_t number;
    size_t text_offset;
};

static int add_row(struct text_map *map)
{
    struct entry entry = { sqlite3_column_int64(map->query, 0), map->texts.size };
    const unsigned char *text = sqlite3_column_text(map->query, 1);
    if (!text)
        return -ENOMEM;
    return buffer_append(&map->texts, text, (size_t)sqlite3_column_bytes(map->query, 1) + 1)
               ?: buffer_append(&map->entries, &entry, sizeof entry);
}

int text_map_select(struct text_map *map, sqlite3 *db, const char *sql, int64_t owner_id)
{
    if (owner_id == map->owner_id)
        return 0;
    map->owner_id = 0;
    map->entries.size = map->texts.size = 0;
    if (!map->query && sqlite3_prepare_v2(db, sql, -1, &map->query, NULL) != SQLITE_OK)
        return -EBADMSG;
    sqlite3_bind_int64(map->query, 1, owner_id);
    int err = 0;
    while (!err && sqlite3_step(map->query) == SQLITE_ROW)
        err = add_row(map);
    if (sqlite3_reset(map->query) != SQLITE_OK)
        return -EBADMSG;
    if (!err)
        map->owner_id = owner_id;
    return err;
}

static int compare_numbers(const void *wanted, const void *entry)
{
    int64_t a = *(const int64_t *)wanted, b = ((const struct entry *)entry)->number;
    return (a > b) - (a < b);
}

const char *text_map_find(const struct text_map *map, int64_t number)
{
    size_t count = map->entries.size / sizeof(struct entry);
    const struct entry *entry =
        count ? bsearch(&number, map->entries.data, count, sizeof *entry, compare_numbers) : NULL;
    return entry ? (const char *)map->texts.data + entry->text_offset : NULL;
}

void text_map_release(struct text_map *map)
{
    sqlite3_finalize(map->query);
    buffer_release(&map->entries);
    buffer_release(&map->texts);
}
