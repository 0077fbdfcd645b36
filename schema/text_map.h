/* Texts by number, read from the database: a kernel's opcodes by pc, or a probe's names by id. */
#pragma once

#include <sqlite3ext.h>
#include <stdint.h>

#include "common/bytes.h"

/* Starts zeroed. */
struct text_map {
    sqlite3_stmt *query;
    int64_t owner_id;
    struct buffer entries;
    struct buffer texts;
};

/*
 * `sql` is the same in every call. It takes `owner_id`, and gives numbers and their texts in order of number.
 * Returns 0, -ENOMEM, or -EBADMSG if the database cannot be read.
 */
int text_map_select(struct text_map *map, sqlite3 *db, const char *sql, int64_t owner_id);

/* Returns NULL if there is none. The text lasts until the next selection. */
const char *text_map_find(const struct text_map *map, int64_t number);

void text_map_release(struct text_map *map);
