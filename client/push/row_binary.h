/* ClickHouse's RowBinary format. Text needs no escaping in it, and a row that is cut short cannot pass for a whole one.
 */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

#include "common/bytes.h"

struct column_type {
    bool is_nullable;
    bool is_signed;
    uint8_t size_bytes; /* 0 for text. */
};

/* Reads a name such as "Nullable(UInt32)". Returns false for a type that cannot be written. */
bool row_binary_parse_type(const char *name, struct column_type *type);

/* Appends one column of the statement's row. Returns 0, -ENOMEM, or -ERANGE if the type cannot hold the value. */
int row_binary_append(struct buffer *out, struct column_type type, sqlite3_stmt *row, int column);
