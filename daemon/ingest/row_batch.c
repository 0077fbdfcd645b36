/* Gathers rows until they fill a statement. */
#include "daemon/ingest/row_batch.h"

#include <string.h>

void row_batch_add(struct row_batch *batch, const struct sql_value *row, size_t column_count)
{
    if (batch->error)
        return;
    batch->column_count = column_count;
    memcpy(&batch->values[batch->row_count++ * column_count], row, column_count * sizeof *row);
    if (batch->row_count < ROW_BATCH_ROWS)
        return;
    batch->row_count = 0;
    batch->error = store_run(batch->store, NULL, batch->full_sql, batch->values, ROW_BATCH_ROWS * column_count);
}

int row_batch_finish(struct row_batch *batch)
{
    for (size_t row = 0; row < batch->row_count && !batch->error; row++)
        batch->error = store_run(batch->store, NULL, batch->one_row_sql, &batch->values[row * batch->column_count],
                                 batch->column_count);
    return batch->error;
}
