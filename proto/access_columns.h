/* The columns of an access chunk: what the model did not predict, sorted by kind so that each compresses well. */
#pragma once

#include "common/bytes.h"
#include "proto/access_model.h"

/* Numbers are varints. */
enum access_column {
    COLUMN_SURPRISES, /* A byte for each access, saying which of the other columns hold something for it. */
    COLUMN_WARPS,     /* Blocks since the previous warp; then the warp, or within a block how many were passed over. */
    COLUMN_PCS,
    COLUMN_MASKS,     /* Four bytes, little-endian. */
    COLUMN_SHAPES,    /* The shape, and the two strides in zigzag form. */
    COLUMN_ADDRESSES, /* The prediction's error, in zigzag form. */
    COLUMN_PACKINGS, /* For each listed access, two bytes: its lanes' alignment and the width of their steps in bits. */
    COLUMN_LANES,    /* The steps from lane to lane: shifted, in zigzag form, bit-packed, and padded to a byte. */
                     /* A copy has no steps, and has its fields here, in 8 bytes each. */
    COLUMN_SMS,      /* Only a stamped chunk has this column and the next. */
    COLUMN_TIMES,    /* Since the warp's last record, or the last warp's first, in zigzag form. */
    COLUMN_COUNT,
    UNSTAMPED_COLUMN_COUNT = COLUMN_SMS,
};

enum {
    /* No column grows by more than this for one access, apart from 8 bytes for each listed address. */
    COLUMN_MAX_BYTES_PER_ACCESS = 12,
    /* Lanes are moved 8 bytes at a time, so this much past a column's end is touched. */
    COLUMN_SLACK_BYTES = 8,
};

/* Replaces what `columns` hold. `order` is from access_sort. Returns 0, -ENOMEM or -EINVAL. */
int access_columns_write(struct access_model *model, const struct access_batch *batch, const uint64_t *order,
                         struct buffer columns[COLUMN_COUNT]);

/*
 * `batch` comes with room for `listed_count` addresses and, for each surprise byte, an access and perhaps a stamp.
 * Returns 0 or -EBADMSG.
 */
int access_columns_read(struct access_model *model, const struct bytes columns[COLUMN_COUNT],
                        struct access_batch *batch);
