/* A radix sort on as few bits as the batch's blocks and warps differ in, which is mostly two passes' worth. */
#include "proto/access_sort.h"

#include <string.h>

#include "common/macros.h"

enum {
    INDEX_BITS = 16,
    MAX_DIGIT_BITS = 11,
};

static unsigned bit_width(uint32_t value)
{
    return value ? 32 - (unsigned)__builtin_clz(value) : 0;
}

/* Fills in block, warp and index, from high bits to low. Returns how many bits lie above the index. */
static unsigned entries_fill(const struct access_batch *batch, uint64_t *entries)
{
    uint32_t first_block = UINT32_MAX, last_block = 0, warps = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        const struct access *access = &batch->accesses[i];
        first_block = MIN(first_block, access->block);
        last_block = MAX(last_block, access->block);
        warps |= access->warp;
        entries[i] = (uint64_t)access->block << 8 | access->warp;
    }
    unsigned warp_bits = bit_width(warps);
    for (uint32_t i = 0; i < batch->count; i++)
        entries[i] = (((entries[i] >> 8) - first_block) << warp_bits | (uint8_t)entries[i]) << INDEX_BITS | i;
    return bit_width(last_block - first_block) + warp_bits;
}

static void sort_by_digit(const uint64_t *from, uint64_t *to, uint32_t count, unsigned shift, unsigned bits)
{
    uint32_t places[1 << MAX_DIGIT_BITS];
    uint32_t last_digit = (1U << bits) - 1;
    memset(places, 0, sizeof places[0] << bits);
    for (uint32_t i = 0; i < count; i++)
        places[from[i] >> shift & last_digit]++;
    for (uint32_t digit = 0, place = 0; digit <= last_digit; digit++) {
        uint32_t entries_with_digit = places[digit];
        places[digit] = place;
        place += entries_with_digit;
    }
    for (uint32_t i = 0; i < count; i++)
        to[places[from[i] >> shift & last_digit]++] = from[i];
}

const uint64_t *access_sort(const struct access_batch *batch, uint64_t *scratch)
{
    uint64_t *sorted = scratch, *spare = scratch + batch->count;
    unsigned key_bits = entries_fill(batch, sorted);
    unsigned passes = DIVIDE_UP(key_bits, MAX_DIGIT_BITS);
    for (unsigned pass = 0; pass < passes; pass++) {
        unsigned digit_bits = DIVIDE_UP(key_bits, passes);
        uint64_t *from = sorted;
        sort_by_digit(from, spare, batch->count, INDEX_BITS + pass * digit_bits, digit_bits);
        sorted = spare;
        spare = from;
    }
    return sorted;
}
