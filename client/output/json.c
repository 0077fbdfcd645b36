/* Rows as one JSON array, with an object on each line. */
#include <json-c/json.h>

#include "client/cli.h"
#include "client/output/printer.h"

DEFINE_AUTO(json_object *, json_object_put)

static json_object *value_of(struct cursor *cursor, int column)
{
    int type = sqlite3_column_type(cursor->statement, column);
    if (type == SQLITE_NULL)
        return NULL;
    if (type == SQLITE_INTEGER)
        return cli_allocated(json_object_new_int64(sqlite3_column_int64(cursor->statement, column)));
    struct bytes text = cursor_text(cursor, column);
    if (type == SQLITE_FLOAT)
        return cli_allocated(
            json_object_new_double_s(sqlite3_column_double(cursor->statement, column), (const char *)text.data));
    return cli_allocated(json_object_new_string_len((const char *)text.data, (int)text.size));
}

/* A key for each column, in order. A name that repeats becomes "id:1", as in a SQLite subquery. */
static json_object *empty_row(const struct cursor *cursor)
{
    json_object *row = cli_allocated(json_object_new_object());
    for (int column = 0; column < cursor->columns; column++) {
        const char *name = sqlite3_column_name(cursor->statement, column);
        AUTO(free) char *key = cli_format("%s", name);
        for (int repeat = 1; json_object_object_get_ex(row, key, NULL); repeat++) {
            free(key);
            key = cli_format("%s:%d", name, repeat);
        }
        json_object_object_add(row, key, NULL);
    }
    return row;
}

static void fill_row(json_object *row, struct cursor *cursor)
{
    struct json_object_iterator field = json_object_iter_begin(row);
    for (int column = 0; column < cursor->columns; column++, json_object_iter_next(&field))
        json_object_object_add(row, json_object_iter_peek_name(&field), value_of(cursor, column));
}

void json_print(struct cursor *cursor)
{
    AUTO(json_object_put) json_object *row = empty_row(cursor);
    bool is_first = true;
    fputc('[', cursor->out);
    for (; cursor_has_row(cursor); cursor_advance(cursor), is_first = false) {
        fill_row(row, cursor);
        fputs(is_first ? "\n" : ",\n", cursor->out);
        fputs(cli_allocated((char *)json_object_to_json_string_ext(row, JSON_C_TO_STRING_NOSLASHESCAPE)), cursor->out);
    }
    /* After an error the array stays open, so that no reader takes it for whole. */
    if (cursor->result == SQLITE_DONE)
        fputs(is_first ? "]" : "\n]", cursor->out);
    fputc('\n', cursor->out);
}
