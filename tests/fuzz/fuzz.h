/* What libFuzzer and a target call in each other, and the dice of the mutators. */
#pragma once

#include <assert.h>
#include <stdbool.h>

#include "common/bytes.h"
#include "common/cleanup.h"
#include "common/macros.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other, size_t other_size,
                                 uint8_t *out, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Each mutation starts by giving its seed to srandom. */
static inline size_t pick_below(size_t limit)
{
    return (size_t)random() % limit;
}

static inline bool one_in(size_t times)
{
    return pick_below(times) == 0;
}

/* A number that is too large alone, or in a sum or a difference. */
static inline uint64_t pick_extreme(void)
{
    const uint64_t extremes[] = { INT64_MAX, INT64_MAX, INT64_MIN, UINT64_MAX, UINT64_C(1) << 62, 0 };
    return extremes[pick_below(LENGTH_OF(extremes))];
}

/* Changes a field of at most 8 bytes, mostly to a number at the edge of some check. */
void mutate_number(void *field, size_t size);

/* libFuzzer's own mutations, of bytes that keep their size and of bytes that need not. */
void mutate_in_place(void *data, size_t size);
void mutate_buffer(struct buffer *buffer);

/* Changes what is inside a chunk's compression and checksum. */
void mutate_chunk(struct buffer *chunk);

/* Changes one field of an encoded Envelope, which then mostly still unpacks. */
void mutate_envelope(struct buffer *payload);

/* Changes one section, header or instruction of an ELF file, and moves nothing. */
void mutate_elf(uint8_t *data, size_t size);

void append(struct buffer *buffer, const void *data, size_t size);

/* Returns the path of a file in memory with these contents. They last until the next call. */
const char *as_file(struct bytes contents);
