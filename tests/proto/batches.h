/* Builds batches of accesses, and checks that a chunk holds one. Include it after cmocka.h. */
#pragma once

#include <errno.h>
#include <zstd.h>

#include "common/macros.h"
#include "proto/access_chunk.h"

static inline struct access_batch batch_empty(void)
{
    static struct access accesses[ACCESS_CHUNK_MAX_RECORDS + 1];
    static uint64_t listed[ACCESS_CHUNK_MAX_LISTED + 1];
    return (struct access_batch){ .accesses = accesses, .listed = listed };
}

/* Gives the batch stamps, for the caller to fill in. */
static inline struct access_stamp *batch_stamp(struct access_batch *batch)
{
    static struct access_stamp stamps[ACCESS_CHUNK_MAX_RECORDS];
    return batch->stamps = stamps;
}

/* A full warp's load of consecutive floats. */
static inline struct access *batch_add(struct access_batch *batch, uint32_t block, uint8_t warp, uint32_t pc,
                                       uint64_t address)
{
    struct access *access = &batch->accesses[batch->count++];
    *access = (struct access){ .address = address,
                               .block = block,
                               .warp = warp,
                               .pc = pc,
                               .mask = UINT32_MAX,
                               .lane_stride = 4,
                               .row_shift = ACCESS_ONE_ROW,
                               .width_shift = 2 };
    return access;
}

/* Makes the last access a listed one, with an address for each of its active lanes. */
static inline void batch_list_lanes(struct access_batch *batch, const uint64_t addresses[32])
{
    struct access *access = &batch->accesses[batch->count - 1];
    access->address = addresses[0];
    access->row_shift = ACCESS_LISTED;
    access->first_listed = batch->listed_count;
    for (int i = 0; i < MIN(__builtin_popcount(access->mask), 32); i++)
        batch->listed[batch->listed_count++] = addresses[i];
}

static inline int compare_by_warp_then_place(const void *left, const void *right)
{
    const struct access *a = *(const struct access *const *)left, *b = *(const struct access *const *)right;
    if (a->block != b->block)
        return a->block < b->block ? -1 : 1;
    return a->warp != b->warp ? a->warp - b->warp : (int)(a - b);
}

static inline void assert_same_fields(const struct access *got, const struct access *wanted)
{
    assert_int_equal(got->block, wanted->block);
    assert_int_equal(got->warp, wanted->warp);
    assert_int_equal(got->pc, wanted->pc);
    assert_int_equal(got->mask, wanted->mask);
    assert_int_equal(got->space, wanted->space);
    assert_int_equal(got->kind, wanted->kind);
    assert_int_equal(got->width_shift, wanted->width_shift);
    assert_int_equal(got->form, wanted->form);
    assert_int_equal(got->address, wanted->address);
}

static inline void assert_chunk_holds(struct access_codec *codec, struct bytes chunk, const struct access_batch *batch)
{
    static const struct access *sorted[ACCESS_CHUNK_MAX_RECORDS];
    for (uint32_t i = 0; i < batch->count; i++)
        sorted[i] = &batch->accesses[i];
    qsort(sorted, batch->count, sizeof *sorted, compare_by_warp_then_place);

    struct access_batch decoded = { 0 };
    assert_int_equal(access_chunk_check(codec, chunk, batch->count), 0);
    assert_int_equal(access_chunk_decode(codec, chunk, &decoded), 0);
    assert_int_equal(decoded.count, batch->count);
    assert_int_equal(!decoded.stamps, !batch->stamps);
    for (uint32_t i = 0; i < decoded.count; i++) {
        assert_same_fields(&decoded.accesses[i], sorted[i]);
        if (decoded.stamps && batch->stamps) {
            assert_int_equal(decoded.stamps[i].time_ns, batch->stamps[sorted[i] - batch->accesses].time_ns);
            assert_int_equal(decoded.stamps[i].sm, batch->stamps[sorted[i] - batch->accesses].sm);
        }
        for (uint32_t lanes = sorted[i]->mask; lanes; lanes &= lanes - 1)
            assert_int_equal(access_lane_address(&decoded, &decoded.accesses[i], __builtin_ctz(lanes)),
                             access_lane_address(batch, sorted[i], __builtin_ctz(lanes)));
        if (sorted[i]->form == ACCESS_COPY)
            assert_memory_equal(access_copy_fields(&decoded, &decoded.accesses[i]),
                                access_copy_fields(batch, sorted[i]), COPY_FIELD_COUNT * sizeof(uint64_t));
    }
}

/* What a chunk holds inside its zstd frame. It lasts until the next call. */
static inline struct bytes chunk_unwrap(struct bytes chunk)
{
    static uint8_t content[1 << 16];
    size_t size = ZSTD_decompress(content, sizeof content, chunk.data + 1, chunk.size - 1);
    assert_false(ZSTD_isError(size));
    return (struct bytes){ content, size };
}

/* A chunk around `content`. It lasts until the next call. */
static inline struct bytes chunk_wrap(uint8_t format, struct bytes content, int with_checksum)
{
    static uint8_t chunk[1 << 16];
    chunk[0] = format;
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, with_checksum);
    size_t size = ZSTD_compress2(compressor, chunk + 1, sizeof chunk - 1, content.data, content.size);
    ZSTD_freeCCtx(compressor);
    assert_false(ZSTD_isError(size));
    return (struct bytes){ chunk, 1 + size };
}
