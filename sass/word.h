/* One 128-bit instruction, and the bit fields that every architecture since Volta shares. */
#pragma once

#include <stdint.h>

__extension__ typedef unsigned __int128 sass_word;

#define SASS_WORD(high, low) ((sass_word)UINT64_C(high) << 64 | UINT64_C(low))

enum {
    SASS_WORD_BYTES = 16,
    SASS_RZ = 255,
    SASS_PT = 7,
    SASS_PREDICATES = 7,
    SASS_BARRIERS = 16,
    SASS_SCOREBOARDS = 6,
    SASS_ALL_SCOREBOARDS = (1 << SASS_SCOREBOARDS) - 1,
    SASS_NO_SCOREBOARD = 7,
    SASS_REGISTER_BYTES = 4,
};

struct sass_field {
    uint8_t first_bit;
    uint8_t width;
};

#define SASS_FIELD(first_bit, width) ((struct sass_field){ first_bit, width })

#define SASS_OPCODE SASS_FIELD(0, 12)
#define SASS_GUARD SASS_FIELD(12, 3)
#define SASS_GUARD_NEGATED SASS_FIELD(15, 1)
#define SASS_STALL SASS_FIELD(105, 4)
#define SASS_KEEP_WARP SASS_FIELD(109, 1) /* When clear, the scheduler prefers another warp next. */
#define SASS_WRITE_SCOREBOARD SASS_FIELD(110, 3)
#define SASS_READ_SCOREBOARD SASS_FIELD(113, 3)
#define SASS_WAIT_MASK SASS_FIELD(116, 6)
#define SASS_REUSE SASS_FIELD(122, 4)

static inline sass_word sass_field_mask(struct sass_field field)
{
    return (((sass_word)1 << field.width) - 1) << field.first_bit;
}

static inline uint64_t sass_get(sass_word word, struct sass_field field)
{
    return (uint64_t)((word & sass_field_mask(field)) >> field.first_bit);
}

static inline int64_t sass_get_signed(sass_word word, struct sass_field field)
{
    uint64_t sign = UINT64_C(1) << (field.width - 1);
    return (int64_t)((sass_get(word, field) ^ sign) - sign);
}

/* The value is cut to the field's width. */
static inline sass_word sass_set(sass_word word, struct sass_field field, uint64_t value)
{
    return (word & ~sass_field_mask(field)) | ((sass_word)value << field.first_bit & sass_field_mask(field));
}
