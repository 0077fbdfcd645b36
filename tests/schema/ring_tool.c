/* Reads a ring's cells from standard input, as the injector would, and writes their records as one chunk. */
#include <stdio.h>

#include "injector/channel/ring.h"
#include "proto/access_chunk.h"

enum {
    CELL_SHIFT = 12,
};

static struct ring_cell cells[1 << CELL_SHIFT];
static struct access accesses[ACCESS_CHUNK_MAX_RECORDS];
static uint32_t keys[ACCESS_CHUNK_MAX_RECORDS];
static uint64_t listed[ACCESS_CHUNK_MAX_LISTED];

int main(void)
{
    struct ring_host_cursor cursor = { 0 };
    struct ring ring = { .cells = cells, .cursor = &cursor, .cell_shift = CELL_SHIFT };
    struct access_batch batch = { .accesses = accesses, .listed = listed };
    if (!fread(cells, sizeof *cells, 1 << CELL_SHIFT, stdin))
        return EXIT_FAILURE;
    ring_read(&ring, &batch, keys);
    AUTO(access_codec_free) struct access_codec *codec = access_codec_new();
    struct bytes chunk;
    if (!codec || access_chunk_encode(codec, &batch, &chunk) != 0)
        return EXIT_FAILURE;
    return fwrite(chunk.data, 1, chunk.size, stdout) == chunk.size ? EXIT_SUCCESS : EXIT_FAILURE;
}
