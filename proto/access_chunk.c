/*
 * The stored form of a batch of accesses: a format byte, then one zstd frame with its size and checksum. The frame
 * holds each column's size as a varint, then the columns of access_columns.h. After format 1 it opens with the format
 * again, so that the checksum covers it.
 */
#include "proto/access_chunk.h"

#include <errno.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "common/macros.h"
#include "proto/access_columns.h"
#include "proto/access_sort.h"
#include "proto/varint.h"

/* The format byte is 1 more than the sum of these. */
enum feature {
    FEATURE_STAMPS = 1 << 0,
    FEATURE_SITES_BY_PC = 1 << 1,
    FEATURE_ANY = (1 << 2) - 1,
};

enum {
    FIRST_FORMAT = 1,
    COMPRESSION_LEVEL = 1,
    MAX_HEADER_BYTES = 1 + COLUMN_COUNT * VARINT_MAX_BYTES,
    MAX_CONTENT_BYTES = MAX_HEADER_BYTES + ACCESS_CHUNK_MAX_RECORDS * COLUMN_COUNT * COLUMN_MAX_BYTES_PER_ACCESS +
                        ACCESS_CHUNK_MAX_LISTED * sizeof(uint64_t),
    /* In a zstd frame's fifth byte. */
    FRAME_DESCRIPTOR_OFFSET = 4,
    FRAME_HAS_CHECKSUM = 1 << 2,
};

struct access_codec {
    struct access_model model;

    ZSTD_CCtx *compressor;
    struct buffer sort_scratch;
    struct buffer columns[COLUMN_COUNT];
    struct buffer chunk;

    ZSTD_DCtx *decompressor;
    struct buffer content;
    struct buffer accesses;
    struct buffer stamps;
    struct buffer listed;
};

struct access_codec *access_codec_new(void)
{
    AUTO(access_codec_free) struct access_codec *codec = calloc(1, sizeof *codec);
    if (!codec)
        return NULL;
    codec->compressor = ZSTD_createCCtx();
    codec->decompressor = ZSTD_createDCtx();
    if (!codec->compressor || !codec->decompressor)
        return NULL;
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_checksumFlag, 1);
    return TAKE(codec);
}

void access_codec_free(struct access_codec *codec)
{
    if (!codec)
        return;
    ZSTD_freeCCtx(codec->compressor);
    buffer_release(&codec->sort_scratch);
    for (int column = 0; column < COLUMN_COUNT; column++)
        buffer_release(&codec->columns[column]);
    buffer_release(&codec->chunk);
    ZSTD_freeDCtx(codec->decompressor);
    buffer_release(&codec->content);
    buffer_release(&codec->accesses);
    buffer_release(&codec->stamps);
    buffer_release(&codec->listed);
    free(codec);
}

static int column_count(unsigned features)
{
    return features & FEATURE_STAMPS ? COLUMN_COUNT : UNSTAMPED_COLUMN_COUNT;
}

/* Whether the records are no memory accesses, and lie so far apart that their sites would share entries. */
static bool needs_sites_by_pc(const struct access_batch *batch)
{
    uint32_t least = UINT32_MAX, most = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        const struct access *access = &batch->accesses[i];
        if (access_shape(access) != access->row_shift)
            return false;
        least = MIN(least, access->pc);
        most = MAX(most, access->pc);
    }
    return batch->count && most - least >= MODEL_SITES * MODEL_SITE_BYTES;
}

static int compress_part(struct access_codec *codec, struct bytes part, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer in = { part.data, part.size, 0 };
    size_t unflushed;
    do {
        if (!buffer_reserve(&codec->chunk, ZSTD_compressBound(part.size)))
            return -ENOMEM;
        ZSTD_outBuffer out = { codec->chunk.data, codec->chunk.capacity, codec->chunk.size };
        unflushed = ZSTD_compressStream2(codec->compressor, &out, &in, directive);
        if (ZSTD_isError(unflushed))
            return -ENOMEM;
        codec->chunk.size = out.pos;
    } while (in.pos < in.size || (unflushed && directive != ZSTD_e_continue));
    return 0;
}

/* Flushing after a column gives the next one entropy tables of its own. */
static int compress_columns(struct access_codec *codec, unsigned features)
{
    int count = column_count(features);
    uint8_t header[MAX_HEADER_BYTES], *header_end = header;
    if (features)
        *header_end++ = (uint8_t)(FIRST_FORMAT + features);
    size_t columns_size = 0;
    for (int column = 0; column < count; column++) {
        varint_write(&header_end, codec->columns[column].size);
        columns_size += codec->columns[column].size;
    }
    struct bytes sizes = { header, (size_t)(header_end - header) };
    ZSTD_CCtx_reset(codec->compressor, ZSTD_reset_session_only);
    ZSTD_CCtx_setPledgedSrcSize(codec->compressor, sizes.size + columns_size);
    int err = compress_part(codec, sizes, ZSTD_e_continue);
    for (int column = 0; column < count && !err; column++)
        err =
            compress_part(codec, buffer_bytes(&codec->columns[column]), column + 1 < count ? ZSTD_e_flush : ZSTD_e_end);
    return err;
}

int access_chunk_encode(struct access_codec *codec, const struct access_batch *batch, struct bytes *chunk)
{
    if (batch->count > ACCESS_CHUNK_MAX_RECORDS || batch->listed_count > ACCESS_CHUNK_MAX_LISTED)
        return -EINVAL;
    uint64_t *scratch = (uint64_t *)buffer_reserve(&codec->sort_scratch, sizeof *scratch * 2 * batch->count);
    codec->model.by_pc = needs_sites_by_pc(batch);
    unsigned features = (batch->stamps ? FEATURE_STAMPS : 0) | (codec->model.by_pc ? FEATURE_SITES_BY_PC : 0);
    codec->chunk.size = 0;
    if (!scratch || buffer_append(&codec->chunk, &(uint8_t){ FIRST_FORMAT + features }, 1))
        return -ENOMEM;
    int err = access_columns_write(&codec->model, batch, access_sort(batch, scratch), codec->columns);
    if (!err)
        err = compress_columns(codec, features);
    if (!err)
        *chunk = buffer_bytes(&codec->chunk);
    return err;
}

static int decompress(struct access_codec *codec, struct bytes frame, struct bytes *content)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);
    if (size > MAX_CONTENT_BYTES || ZSTD_findFrameCompressedSize(frame.data, frame.size) != frame.size ||
        !(frame.data[FRAME_DESCRIPTOR_OFFSET] & FRAME_HAS_CHECKSUM))
        return -EBADMSG;
    uint8_t *data = buffer_reserve(&codec->content, size + COLUMN_SLACK_BYTES);
    if (!data)
        return -ENOMEM;
    size_t result = ZSTD_decompressDCtx(codec->decompressor, data, size, frame.data, frame.size);
    if (result != size)
        return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? -ENOMEM : -EBADMSG;
    *content = (struct bytes){ data, size };
    return 0;
}

static int columns_split(struct bytes content, unsigned features, struct bytes columns[COLUMN_COUNT])
{
    struct byte_reader reader = { .rest = content };
    if (features && byte_read(&reader) != FIRST_FORMAT + features)
        return -EBADMSG;
    size_t sizes[COLUMN_COUNT] = { 0 };
    for (int column = 0; column < column_count(features); column++)
        sizes[column] = varint_read(&reader);
    for (int column = 0; column < COLUMN_COUNT; column++)
        columns[column] = bytes_read(&reader, sizes[column]);
    return byte_reader_finished(&reader) && sizes[COLUMN_SURPRISES] <= ACCESS_CHUNK_MAX_RECORDS ? 0 : -EBADMSG;
}

static int columns_unpack(struct access_codec *codec, struct bytes chunk, unsigned *features,
                          struct bytes columns[COLUMN_COUNT])
{
    struct byte_reader reader = { .rest = chunk };
    *features = (unsigned)byte_read(&reader) - FIRST_FORMAT;
    if (*features > FEATURE_ANY)
        return -EBADMSG;
    struct bytes content;
    int err = decompress(codec, reader.rest, &content);
    return err ?: columns_split(content, *features, columns);
}

int access_chunk_check(struct access_codec *codec, struct bytes chunk, uint32_t record_count)
{
    struct bytes columns[COLUMN_COUNT];
    unsigned features;
    int err = columns_unpack(codec, chunk, &features, columns);
    if (err)
        return err;
    return columns[COLUMN_SURPRISES].size == record_count ? 0 : -EBADMSG;
}

int access_chunk_decode(struct access_codec *codec, struct bytes chunk, struct access_batch *batch)
{
    struct bytes columns[COLUMN_COUNT];
    unsigned features;
    int err = columns_unpack(codec, chunk, &features, columns);
    if (err)
        return err;
    struct access_batch decoded = {
        .count = (uint32_t)columns[COLUMN_SURPRISES].size,
        .listed_count = (uint32_t)MIN(columns[COLUMN_PACKINGS].size / 2 * 32, ACCESS_CHUNK_MAX_LISTED),
    };
    decoded.accesses = (struct access *)buffer_reserve(&codec->accesses, decoded.count * sizeof(struct access));
    decoded.listed = (uint64_t *)buffer_reserve(&codec->listed, decoded.listed_count * sizeof(uint64_t));
    if (features & FEATURE_STAMPS)
        decoded.stamps = (struct access_stamp *)buffer_reserve(&codec->stamps, decoded.count * sizeof *decoded.stamps);
    if (!decoded.accesses || !decoded.listed || (features & FEATURE_STAMPS && !decoded.stamps))
        return -ENOMEM;
    codec->model.by_pc = features & FEATURE_SITES_BY_PC;
    err = access_columns_read(&codec->model, columns, &decoded);
    if (!err)
        *batch = decoded;
    return err;
}
