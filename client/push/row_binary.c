/* Numbers are little-endian, text follows its length, and a nullable value follows a byte that is 1 for NULL. */
#include "client/push/row_binary.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

#include "common/macros.h"

static const struct {
    const char *name;
    bool is_signed;
    uint8_t size_bytes;
} TYPES[] = {
    { "String", false, 0 }, { "Date", false, 2 },   { "UInt8", false, 1 }, { "UInt16", false, 2 },
    { "UInt32", false, 4 }, { "UInt64", false, 8 }, { "Int32", true, 4 },  { "Int64", true, 8 },
};

static bool skip_prefix(const char **text, const char *prefix)
{
    bool has_prefix = !strncmp(*text, prefix, strlen(prefix));
    *text += has_prefix ? strlen(prefix) : 0;
    return has_prefix;
}

bool row_binary_parse_type(const char *name, struct column_type *type)
{
    skip_prefix(&name, "LowCardinality(");
    bool is_nullable = skip_prefix(&name, "Nullable(");
    for (size_t i = 0; i < LENGTH_OF(TYPES); i++) {
        const char *rest = name;
        if (skip_prefix(&rest, TYPES[i].name) && (!*rest || *rest == ')')) {
            *type = (struct column_type){ is_nullable, TYPES[i].is_signed, TYPES[i].size_bytes };
            return true;
        }
    }
    return false;
}

static int append_text(struct buffer *out, const void *text, size_t size)
{
    uint8_t length[10];
    size_t used = 0;
    for (size_t rest = size; !used || rest; rest >>= 7)
        length[used++] = (rest & 0x7f) | (rest > 0x7f ? 0x80 : 0);
    return buffer_append(out, length, used) ?: size ? buffer_append(out, text, size) : 0;
}

/* SQLite keeps an unsigned 64-bit number as the signed one with the same bits. */
static int append_number(struct buffer *out, struct column_type type, int64_t number)
{
    if (type.size_bytes < sizeof number) {
        int64_t end = INT64_C(1) << (8 * type.size_bytes - type.is_signed);
        if (number >= end || number < (type.is_signed ? -end : 0))
            return -ERANGE;
    }
    uint64_t bits = htole64((uint64_t)number);
    return buffer_append(out, &bits, type.size_bytes);
}

int row_binary_append(struct buffer *out, struct column_type type, sqlite3_stmt *row, int column)
{
    sqlite3_value *value = sqlite3_column_value(row, column);
    int kind = sqlite3_value_type(value);
    uint8_t is_null = kind == SQLITE_NULL;
    if (type.is_nullable && buffer_append(out, &is_null, 1) != 0)
        return -ENOMEM;
    if (is_null)
        return type.is_nullable ? 0 : -ERANGE;
    if (type.size_bytes)
        return kind == SQLITE_INTEGER ? append_number(out, type, sqlite3_value_int64(value)) : -ERANGE;
    const unsigned char *text = sqlite3_value_text(value);
    return append_text(out, text, (size_t)sqlite3_value_bytes(value));
}
