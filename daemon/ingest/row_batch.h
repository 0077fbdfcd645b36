/* Inserts many rows with few statements, which SQLite does much faster than one at a time. */
#pragma once

#include "daemon/ingest/store.h"

enum {
    ROW_BATCH_ROWS = 32,
    ROW_BATCH_MAX_COLUMNS = 12,
};

struct row_batch {
    struct store *store;
    const char *one_row_sql;
    const char *full_sql;
    struct sql_value *values;
    size_t column_count;
    size_t row_count;
    int error; /* The first. Nothing is written after it. */
};

#define ROW_BATCH_TWICE(row) row ", " row
#define ROW_BATCH_FULL(row) ROW_BATCH_TWICE(ROW_BATCH_TWICE(ROW_BATCH_TWICE(ROW_BATCH_TWICE(ROW_BATCH_TWICE(row)))))

/* Declares a batch. OR FAIL spares SQLite a journal for each statement: any failure rolls the transaction back. */
#define ROW_BATCH(name, target, table, row, on_conflict)                                         \
    struct sql_value name##_values[ROW_BATCH_ROWS * ROW_BATCH_MAX_COLUMNS];                      \
    struct row_batch name = {                                                                    \
        .store = (target),                                                                       \
        .one_row_sql = "INSERT OR FAIL INTO " table " VALUES " row " " on_conflict,              \
        .full_sql = "INSERT OR FAIL INTO " table " VALUES " ROW_BATCH_FULL(row) " " on_conflict, \
        .values = name##_values,                                                                 \
    }

/* Texts and blobs must last until row_batch_finish. */
#define ROW_BATCH_ADD(batch, ...) \
    row_batch_add(batch, (struct sql_value[]){ __VA_ARGS__ }, LENGTH_OF(((struct sql_value[]){ __VA_ARGS__ })))

void row_batch_add(struct row_batch *batch, const struct sql_value *row, size_t column_count);

/* Writes the last rows. Returns what store_run does. */
int row_batch_finish(struct row_batch *batch);
