/* Rows as packets that keep each value's type, for the gputrace that gathers them from many nodes. */
#include <endian.h>
#include <string.h>

#include "client/output/printer.h"
#include "client/remote/packet.h"

static void append_value(struct buffer *row, sqlite3_stmt *statement, int column)
{
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) {
        uint64_t bits = (uint64_t)sqlite3_column_int64(statement, column);
        if (type == SQLITE_FLOAT)
            memcpy(&bits, &(double){ sqlite3_column_double(statement, column) }, sizeof bits);
        packet_append(row, type, &(uint64_t){ htole64(bits) }, sizeof bits);
    } else {
        const void *data = sqlite3_column_blob(statement, column);
        packet_append(row, type, data, (size_t)sqlite3_column_bytes(statement, column));
    }
}

void packed_print(struct cursor *cursor, uint8_t format)
{
    packet_write(cursor->out, PACKET_FORMAT, &format, sizeof format);
    for (int column = 0; column < cursor->columns; column++) {
        const char *name = sqlite3_column_name(cursor->statement, column);
        packet_write(cursor->out, PACKET_COLUMN, name, strlen(name) + 1);
    }
    for (; cursor_has_row(cursor); cursor_advance(cursor)) {
        cursor->text.size = 0;
        for (int column = 0; column < cursor->columns; column++)
            append_value(&cursor->text, cursor->statement, column);
        packet_write(cursor->out, PACKET_ROW, cursor->text.data, cursor->text.size);
    }
    if (cursor->result == SQLITE_DONE)
        packet_write(cursor->out, PACKET_TABLE_END, NULL, 0);
    fflush(cursor->out);
}
