/* Little-endian base-128 integers, and a bounds-checked reader for the stored formats that are made of them. */
#pragma once

#include <stdbool.h>

#include "common/bytes.h"

enum {
    VARINT_MAX_BYTES = 10
};

/* Maps differences near zero, of either sign, to small numbers. */
static inline uint64_t zigzag_encode(uint64_t difference)
{
    return (difference << 1) ^ -(difference >> 63);
}

static inline uint64_t zigzag_decode(uint64_t code)
{
    return (code >> 1) ^ -(code & 1);
}

/* Moves `*out` past what it writes. The caller has made room. */
static inline void varint_write(uint8_t **out, uint64_t value)
{
    uint8_t *next = *out;
    for (; value >= 0x80; value >>= 7)
        *next++ = (uint8_t)(value | 0x80);
    *next++ = (uint8_t)value;
    *out = next;
}

/* A bad read yields 0 and sets `damaged` for good, so one check after many reads is enough. */
struct byte_reader {
    struct bytes rest;
    bool damaged;
};

static inline uint64_t byte_reader_fail(struct byte_reader *reader)
{
    reader->damaged = true;
    return 0;
}

static inline uint8_t byte_read(struct byte_reader *reader)
{
    if (!reader->rest.size)
        return (uint8_t)byte_reader_fail(reader);
    reader->rest.size--;
    return *reader->rest.data++;
}

static inline uint64_t varint_read(struct byte_reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = byte_read(reader);
        if (shift == 63 && byte > 1)
            break;
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return byte_reader_fail(reader);
}

static inline uint64_t varint_read_at_most(struct byte_reader *reader, uint64_t limit)
{
    uint64_t value = varint_read(reader);
    return value <= limit ? value : byte_reader_fail(reader);
}

/* Takes the next `size` bytes, or none if there are fewer. */
static inline struct bytes bytes_read(struct byte_reader *reader, size_t size)
{
    if (size > reader->rest.size)
        size = byte_reader_fail(reader);
    struct bytes taken = { reader->rest.data, size };
    reader->rest = (struct bytes){ taken.data + size, reader->rest.size - size };
    return taken;
}

static inline bool byte_reader_finished(const struct byte_reader *reader)
{
    return !reader->damaged && !reader->rest.size;
}
