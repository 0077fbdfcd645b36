/*
 * Encodes accesses as one chunk, for the Python tests. Each line of standard input is an access:
 *     block warp pc mask space kind width_shift row_shift lane_stride row_stride address...
 * with one address, or with `row_shift` 0 one for each active lane. With --stamped, a line starts with `time_ns sm`.
 */
#include <stdio.h>
#include <string.h>

#include "proto/access_chunk.h"

static struct access accesses[ACCESS_CHUNK_MAX_RECORDS];
static struct access_stamp stamps[ACCESS_CHUNK_MAX_RECORDS];
static uint64_t listed[ACCESS_CHUNK_MAX_LISTED];

static uint64_t take_number(char **text)
{
    return strtoull(*text, text, 10);
}

static void add_access(struct access_batch *batch, char *line)
{
    if (batch->stamps) {
        batch->stamps[batch->count].time_ns = take_number(&line);
        batch->stamps[batch->count].sm = take_number(&line);
    }
    struct access *access = &batch->accesses[batch->count++];
    access->block = take_number(&line);
    access->warp = take_number(&line);
    access->pc = take_number(&line);
    access->mask = take_number(&line);
    access->space = take_number(&line);
    access->kind = take_number(&line);
    access->width_shift = take_number(&line);
    access->row_shift = take_number(&line);
    access->lane_stride = (int32_t)take_number(&line);
    access->row_stride = (int32_t)take_number(&line);
    access->address = take_number(&line);
    if (access->row_shift != ACCESS_LISTED)
        return;
    access->first_listed = batch->listed_count;
    batch->listed[batch->listed_count++] = access->address;
    for (int lane = 1; lane < __builtin_popcount(access->mask); lane++)
        batch->listed[batch->listed_count++] = take_number(&line);
}

int main(int argc, char **argv)
{
    struct access_batch batch = { .accesses = accesses, .listed = listed };
    if (argc > 1 && strcmp(argv[1], "--stamped") == 0)
        batch.stamps = stamps;
    char line[1024];
    while (fgets(line, sizeof line, stdin))
        add_access(&batch, line);
    AUTO(access_codec_free) struct access_codec *codec = access_codec_new();
    struct bytes chunk;
    if (!codec || access_chunk_encode(codec, &batch, &chunk) != 0)
        return EXIT_FAILURE;
    return fwrite(chunk.data, 1, chunk.size, stdout) == chunk.size ? EXIT_SUCCESS : EXIT_FAILURE;
}
