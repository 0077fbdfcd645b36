/*
 * The stored form of a launch's counts: a format byte, then two varints for each block. The first is the zigzag
 * difference from the previous block's warp count, the second how many threads short of full warps the block was.
 * Both are mostly zero.
 */
#include "proto/launch_counts.h"

#include <errno.h>

#include "proto/varint.h"

enum {
    FORMAT = 1,
    WARP_LANES = 32,
};

int launch_counts_encode(struct buffer *out, const struct block_count *counts, size_t block_count)
{
    uint8_t *next = buffer_reserve(out, 1 + block_count * 2 * VARINT_MAX_BYTES);
    if (!next)
        return -ENOMEM;
    *next++ = FORMAT;
    uint64_t previous_warps = 0;
    for (size_t i = 0; i < block_count; i++) {
        varint_write(&next, zigzag_encode(counts[i].warps - previous_warps));
        varint_write(&next, counts[i].warps * WARP_LANES - counts[i].threads);
        previous_warps = counts[i].warps;
    }
    out->size = (size_t)(next - out->data);
    return 0;
}

int launch_counts_decode(struct bytes blob, struct block_count *counts, size_t block_count)
{
    struct byte_reader reader = { .rest = blob };
    if (byte_read(&reader) != FORMAT)
        return -EBADMSG;
    uint64_t warps = 0;
    for (size_t i = 0; i < block_count; i++) {
        warps += zigzag_decode(varint_read(&reader));
        counts[i] = (struct block_count){ .warps = warps, .threads = warps * WARP_LANES - varint_read(&reader) };
    }
    return byte_reader_finished(&reader) ? 0 : -EBADMSG;
}
