/* A batch of accesses as compressed columns: the same bytes on the wire and in the database. */
#pragma once

#include "common/bytes.h"
#include "common/cleanup.h"
#include "proto/access.h"

enum {
    ACCESS_CHUNK_MAX_RECORDS = 1 << 16,
    ACCESS_CHUNK_MAX_LISTED = 1 << 18,
};

/* Working memory, for one thread at a time. */
struct access_codec;

struct access_codec *access_codec_new(void);
void access_codec_free(struct access_codec *codec);
DEFINE_AUTO(struct access_codec *, access_codec_free)

/*
 * Groups the accesses, with their stamps if they have any, by block and warp, keeping each warp's order.
 * `*chunk` lasts until the codec's next use.
 * Returns 0, -ENOMEM, or -EINVAL for a batch that is too large or breaks the rules of access.h.
 */
int access_chunk_encode(struct access_codec *codec, const struct access_batch *batch, struct bytes *chunk);

/* Verifies the checksum and the number of records, far faster than decoding. Returns 0, -ENOMEM or -EBADMSG. */
int access_chunk_check(struct access_codec *codec, struct bytes chunk, uint32_t record_count);

/* Returns 0, -ENOMEM or -EBADMSG. `*batch` lasts until the codec's next use. */
int access_chunk_decode(struct access_codec *codec, struct bytes chunk, struct access_batch *batch);
