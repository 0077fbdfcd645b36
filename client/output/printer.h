/* What the formats share. Each one streams, so a result may be larger than memory. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdio.h>

#include "common/bytes.h"

/* Starts on its first row, if it has one. */
struct cursor {
    sqlite3_stmt *statement;
    int columns;
    int result;
    FILE *out;
    struct buffer text;
};

static inline bool cursor_has_row(const struct cursor *cursor)
{
    return cursor->result == SQLITE_ROW && !ferror(cursor->out);
}

static inline void cursor_advance(struct cursor *cursor)
{
    cursor->result = sqlite3_step(cursor->statement);
}

/* The value, with a zero after it, until the next call. A real reads back exactly, a blob is hex and NULL is empty. */
struct bytes cursor_text(struct cursor *cursor, int column);

void table_print(struct cursor *cursor);
void csv_print(struct cursor *cursor);
void json_print(struct cursor *cursor);
void packed_print(struct cursor *cursor, uint8_t format);
