/* Pins the formats of a chunk. Databases hold them, so a failure here calls for a new format, never for new bytes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/proto/batches.h"

/* The columns are pinned and the compressed bytes are not, because those change with zstd's version. */
static void assert_format(uint8_t format, const struct access_batch *batch, struct bytes content)
{
    AUTO(access_codec_free) struct access_codec *codec = access_codec_new();
    struct bytes chunk = { 0 };
    assert_int_equal(access_chunk_encode(codec, batch, &chunk), 0);
    assert_int_equal(chunk.data[0], format);
    struct bytes written = chunk_unwrap(chunk);
    assert_int_equal(written.size, content.size);
    assert_memory_equal(written.data, content.data, content.size);
    assert_chunk_holds(codec, chunk_wrap(format, content, 1), batch);
}

static void test_the_columns_of_a_worked_example(void **state)
{
    (void)state;
    struct access_batch batch = batch_empty();
    batch_add(&batch, 2, 1, 16, 1128);
    batch_add(&batch, 2, 0, 16, 1000);
    struct access *scattered = batch_add(&batch, 2, 1, 32, 0);
    scattered->mask = 0x0b;
    scattered->space = MEMORY_SHARED;
    scattered->kind = MEMORY_STORE;
    batch_list_lanes(&batch, (uint64_t[32]){ 40, 52, 48 });

    static const uint8_t CONTENT[] = {
        3,    4,    2,    4, 8,    3,    2, 1, /* The columns' sizes. */
        0x1b, 0x01, 0x1e,                      /* Surprises: all but the mask; the warp alone; all but the warp. */
        2,    0,    0,    0,                   /* Two blocks on, warp 0; the same block, its next warp. */
        16,   32,                              /* Pcs. */
        0x0b, 0,    0,    0,                   /* The mask. */
        0x85, 0x02, 8,    0, 0xa8, 0x02, 0, 0, /* Shape 5 + (2 << 7), strides 4 and 0; shape 8 + 32 + (2 << 7). */
        0xd0, 0x0f, 80,                        /* 1000 and 40 more than predicted. */
        2,    3,                               /* Steps are multiples of 2^2, and take 3 bits. */
        0x0e,                                  /* +3 is 6, and -1 is 1. */
    };
    assert_format(1, &batch, (struct bytes){ CONTENT, sizeof CONTENT });
}

static void test_the_columns_of_stamps_and_of_sites_far_apart(void **state)
{
    (void)state;
    struct access_batch batch = batch_empty();
    static const struct access_stamp STAMPS[] = { { 50, 7 }, { 50, 7 }, { 53, 7 }, { 48, 9 } };
    for (uint8_t i = 0; i < 4; i++) {
        struct access *record = batch_add(&batch, 0, i / 3, i == 1 ? 0x10010 : 0x10, i == 1 ? 9 : 0);
        record->lane_stride = record->width_shift = 0;
        batch_stamp(&batch)[i] = STAMPS[i];
    }
    static const uint8_t CONTENT[] = {
        4,                                           /* The format. */
        4,    4,    5,    0,    6,    1, 0, 0, 2, 3, /* The columns' sizes. */
        0x6b, 0x1a, 0x42, 0x61,                      /* Surprises: the third has no address, as its site is its own. */
        0,    0,    0,    0,                         /* Warps. */
        0x10, 0x90, 0x80, 0x04, 0x10,                /* Pcs. */
        5,    0,    0,    5,    0,    0,             /* Shapes. */
        18,                                          /* 9 more than predicted. */
        7,    9,                                     /* SMs. */
        100,  6,    3,                               /* +50, +3, and 2 before the first warp began. */
    };
    assert_format(4, &batch, (struct bytes){ CONTENT, sizeof CONTENT });
}

/* Loops, rows that end, missing warps, uneven blocks, sites that share an entry, and lanes of each packing. */
static struct access_batch batch_for_every_prediction(void)
{
    struct access_batch batch = batch_empty();
    for (uint64_t block = 1; block < 20; block += 1 + block % 3)
        for (uint64_t warp = block % 2; warp < 7; warp += 1 + (warp == 2)) {
            batch_add(&batch, block, warp, 0x10, 0x7f0000000000 + block * 1024 + warp * 128);
            batch_add(&batch, block, warp, 0x8010, block / 8 * 70001 - block % 8 * 64 + warp / 3 * 900 + warp * 8)
                ->mask = UINT32_MAX >> (warp == 6);
            for (uint64_t trip = 0; trip < 7 && warp == 1 && block < 9; trip++) {
                struct access *tile = batch_add(&batch, block, warp, 0x40, trip % 3 * 64 + trip / 3 * 4096);
                tile->row_shift = 4;
                tile->row_stride = -512;
                tile->space = MEMORY_LOCAL;
            }
        }
    for (uint64_t i = 0; i < 4; i++) {
        struct access *atomic = batch_add(&batch, UINT32_MAX, 31, 0x10010, 0);
        atomic->mask = 0x80000101;
        atomic->kind = MEMORY_ATOMIC;
        batch_list_lanes(&batch, (uint64_t[32]){ 5, 5 + (i << (51 + i)), 5 + i });
    }
    return batch;
}

static void test_a_stored_chunk_keeps_its_meaning(void **state)
{
    (void)state;
    static const uint8_t STORED[] = {
        0x01, 0x28, 0xb5, 0x2f, 0xfd, 0x64, 0x7b, 0x01, 0x34, 0x02, 0x00, 0xb4, 0x02, 0xb5, 0x01, 0x94, 0x01, 0x0c,
        0x68, 0x11, 0x6f, 0x08, 0x2c, 0x1b, 0x1a, 0x0a, 0x12, 0x00, 0x10, 0x00, 0x00, 0x10, 0x01, 0x10, 0x01, 0x10,
        0x01, 0x00, 0x01, 0x14, 0x11, 0x14, 0x00, 0x00, 0x00, 0x01, 0x14, 0x01, 0x00, 0x04, 0x04, 0x14, 0x1f, 0x02,
        0x00, 0x00, 0x0a, 0x00, 0x9e, 0x2a, 0x21, 0xe7, 0x39, 0x60, 0xf8, 0x55, 0x8c, 0x08, 0x5b, 0x68, 0x45, 0x03,
        0xf0, 0xae, 0x4d, 0x44, 0x60, 0xdc, 0x69, 0x98, 0x4e, 0x0c, 0x01, 0x00, 0x68, 0x01, 0x01, 0x00, 0x00, 0x00,
        0x02, 0x02, 0xec, 0xff, 0xff, 0xff, 0x0f, 0x1f, 0x07, 0x00, 0xff, 0xd4, 0x84, 0x97, 0x01, 0x97, 0x7b, 0x2a,
        0x19, 0x32, 0x1b, 0xb4, 0xf4, 0x1a, 0x5a, 0xa3, 0x05, 0x60, 0x00, 0x00, 0x10, 0x90, 0x80, 0x02, 0x40, 0x40,
        0x90, 0x80, 0x04, 0x90, 0x80, 0x04, 0xac, 0x01, 0x00, 0x04, 0x02, 0xff, 0xff, 0xff, 0x7f, 0xff, 0x7f, 0xff,
        0x7f, 0xff, 0x7f, 0xff, 0x7f, 0xff, 0x7f, 0xff, 0x7f, 0xff, 0x7f, 0xff, 0x7f, 0xff, 0x7f, 0xff, 0x7f, 0xff,
        0x7f, 0xff, 0x7f, 0x01, 0x01, 0x00, 0x80, 0x0c, 0x04, 0x03, 0x00, 0x03, 0x0c, 0x30, 0xc0, 0x00, 0x03, 0x0c,
        0x30, 0xc0, 0x00, 0x03, 0x0c, 0x30, 0x4e, 0x0b, 0x88, 0x00, 0x00, 0x85, 0x02, 0x08, 0x00, 0x85, 0x02, 0x08,
        0x00, 0x94, 0x02, 0x08, 0xff, 0x07, 0xc0, 0x02, 0x00, 0x00, 0x4c, 0x02, 0x00, 0x24, 0x03, 0x80, 0x92, 0x80,
        0x80, 0x80, 0xc0, 0x3f, 0x6f, 0x80, 0x01, 0x80, 0x3d, 0x80, 0x3d, 0xef, 0x01, 0x88, 0x0e, 0x88, 0x0e, 0x80,
        0x20, 0x8f, 0x1e, 0x80, 0x3d, 0x80, 0x3d, 0x88, 0x0e, 0x88, 0x0e, 0x87, 0x0e, 0xe2, 0xcd, 0x08, 0x88, 0x0e,
        0x88, 0x0e, 0xda, 0xbf, 0xf5, 0xad, 0x80, 0x80, 0x80, 0xc0, 0x41, 0x08, 0x00, 0x38, 0x17, 0xf8, 0x6c, 0xd8,
        0x02, 0x01, 0x30, 0x62, 0x14, 0x9e, 0x9a, 0x1b, 0x56, 0x08, 0x50, 0x89, 0xf2, 0x04, 0x40, 0x00, 0x00, 0x00,
        0x00, 0x00, 0x36, 0x01, 0x37, 0x00, 0x40, 0x05, 0x01, 0x00, 0x88, 0x00, 0x60, 0x07, 0x00, 0xc0, 0xfe, 0x1f,
        0x80, 0x01, 0xf9, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f, 0x01, 0x05, 0x00, 0x60, 0x44, 0xcc, 0x1b, 0x98, 0x76,
        0x3d, 0x8f, 0x18, 0xd7, 0xae, 0x20, 0x4f, 0x1b, 0x45, 0xfd,
    };
    struct bytes stored = { STORED, sizeof STORED };
    struct access_batch batch = batch_for_every_prediction();
    AUTO(access_codec_free) struct access_codec *codec = access_codec_new();
    assert_chunk_holds(codec, stored, &batch);

    AUTO(buffer_release) struct buffer content = { 0 };
    struct bytes unwrapped = chunk_unwrap(stored);
    assert_int_equal(buffer_append(&content, unwrapped.data, unwrapped.size), 0);
    assert_format(1, &batch, buffer_bytes(&content));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_columns_of_a_worked_example),
        cmocka_unit_test(test_the_columns_of_stamps_and_of_sites_far_apart),
        cmocka_unit_test(test_a_stored_chunk_keeps_its_meaning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
