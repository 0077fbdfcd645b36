/*
 * The stored form of a table of figures. Unrolled loops and code that never ran make most rows repeat the one before,
 * so after a format byte come only the changes, in varints. Each has a head, with a bit for each column that changes
 * and above those how many rows repeat first, and then the new figures. The last has no bit set, and is followed by
 * the sum of the figures that were given.
 */
#include "schema/launch_figures.h"

#include <errno.h>
#include <string.h>

#include "proto/varint.h"

enum {
    FORMAT = 1,
    MOST_COLUMNS = 7,
};

static unsigned changed_columns(const uint64_t *row, const uint64_t *previous, unsigned column_count)
{
    unsigned changed = 0;
    for (unsigned column = 0; column < column_count; column++)
        changed |= (unsigned)(row[column] != previous[column]) << column;
    return changed;
}

int launch_figures_encode(struct buffer *out, struct figure_table table)
{
    static const uint64_t ZEROS[MOST_COLUMNS];
    uint8_t *next = buffer_reserve(out, 1 + (table.row_count * (1 + table.column_count) + 2) * VARINT_MAX_BYTES);
    if (!next)
        return -ENOMEM;
    *next++ = FORMAT;
    uint64_t repeats = 0;
    uint64_t sum = 0;
    for (size_t i = 0; i < table.row_count; i++) {
        const uint64_t *row = &table.figures[i * table.column_count];
        unsigned changed = changed_columns(row, i ? row - table.column_count : ZEROS, table.column_count);
        if (changed)
            varint_write(&next, repeats << table.column_count | changed);
        repeats = changed ? 0 : repeats + 1;
        for (; changed; changed &= changed - 1) {
            varint_write(&next, row[__builtin_ctz(changed)]);
            sum += row[__builtin_ctz(changed)];
        }
    }
    varint_write(&next, repeats << table.column_count);
    varint_write(&next, sum);
    out->size = (size_t)(next - out->data);
    return 0;
}

int launch_figures_decode(struct bytes blob, struct figure_table table)
{
    struct byte_reader reader = { .rest = blob };
    if (byte_read(&reader) != FORMAT)
        return -EBADMSG;
    uint64_t row[MOST_COLUMNS] = { 0 };
    size_t row_bytes = table.column_count * sizeof *row;
    uint64_t sum = 0;
    for (size_t filled = 0;;) {
        uint64_t head = varint_read(&reader);
        uint64_t repeats = head >> table.column_count;
        unsigned changed = head & ((1U << table.column_count) - 1);
        if (repeats + (changed != 0) > table.row_count - filled)
            return -EBADMSG;
        while (repeats--)
            memcpy(&table.figures[filled++ * table.column_count], row, row_bytes);
        if (!changed)
            return filled == table.row_count && varint_read(&reader) == sum && byte_reader_finished(&reader) ? 0
                                                                                                             : -EBADMSG;
        for (; changed; changed &= changed - 1) {
            row[__builtin_ctz(changed)] = varint_read(&reader);
            sum += row[__builtin_ctz(changed)];
        }
        memcpy(&table.figures[filled++ * table.column_count], row, row_bytes);
    }
}
