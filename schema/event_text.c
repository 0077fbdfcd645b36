/* Parses each conversion, and has the C library print it from a format that is built here, of checked parts. */
#include "schema/event_text.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/macros.h"

SQLITE_EXTENSION_INIT3

#define FLAGS "-+ #0"

enum {
    MOST_WIDTH = 256, /* And precision. */
    MOST_CONVERSION_BYTES = 1024,
    NO_PRECISION = -1,
};

struct filler {
    sqlite3_str *text;
    const char *format; /* What is left of it. */
    const struct event_value *values;
    unsigned values_left;
};

struct conversion {
    char flags[sizeof FLAGS];
    int64_t width;
    int64_t precision;
    unsigned bits; /* That the length modifier names; 0 without one. */
    char letter;
};

double event_value_real(struct event_value value)
{
    union {
        uint32_t bits;
        float number;
    } narrow = { (uint32_t)value.bits };
    union {
        uint64_t bits;
        double number;
    } wide = { value.bits };
    return value.type == EVENT_FLOAT ? narrow.number : wide.number;
}

static bool is_integer(const struct event_value *value)
{
    return value->type == EVENT_UNSIGNED || value->type == EVENT_SIGNED;
}

static bool is_real(const struct event_value *value)
{
    return value->type == EVENT_FLOAT || value->type == EVENT_DOUBLE;
}

static bool is_one_of(char letter, const char *letters)
{
    return letter && strchr(letters, letter);
}

static const struct event_value *take_value(struct filler *filler)
{
    if (!filler->values_left)
        return NULL;
    filler->values_left--;
    return filler->values++;
}

/* A `*` that has no integer gives a width too great to print. */
static int64_t take_width(struct filler *filler)
{
    if (*filler->format == '*') {
        filler->format++;
        const struct event_value *value = take_value(filler);
        return value && is_integer(value) ? (int64_t)value->bits : INT64_MAX;
    }
    int64_t width = 0;
    for (; is_one_of(*filler->format, "0123456789"); filler->format++)
        width = MIN(10 * width + (*filler->format - '0'), MOST_WIDTH + 1);
    return width;
}

static struct conversion take_conversion(struct filler *filler)
{
    struct conversion conversion = { .precision = NO_PRECISION };
    for (; is_one_of(*filler->format, FLAGS); filler->format++)
        if (!strchr(conversion.flags, *filler->format))
            conversion.flags[strlen(conversion.flags)] = *filler->format;
    conversion.width = take_width(filler);
    if (*filler->format == '.') {
        filler->format++;
        int64_t precision = take_width(filler);
        conversion.precision = MAX(precision, NO_PRECISION);
    }
    for (; is_one_of(*filler->format, "hlLqjzt"); filler->format++)
        conversion.bits = *filler->format != 'h' ? 64 : conversion.bits == 16 ? 8 : 16;
    conversion.letter = *filler->format;
    /* Anything but a letter is left as text, so that a character of several bytes stays whole. */
    if ((conversion.letter | ' ') >= 'a' && (conversion.letter | ' ') <= 'z')
        filler->format++;
    else
        conversion.letter = 0;
    return conversion;
}

/* What follows `ending` is the width, the precision, and one value of the type that `ending` asks for. */
static void append_printed(sqlite3_str *text, const char *flags, const char *ending, ...)
{
    char format[sizeof "%" FLAGS "*.*lld"], printed[MOST_CONVERSION_BYTES];
    snprintf(format, sizeof format, "%%%s*.*%s", flags, ending);
    va_list arguments;
    va_start(arguments, ending);
    vsnprintf(printed, sizeof printed, format, arguments);
    va_end(arguments);
    sqlite3_str_appendall(text, printed);
}

static void append_integer(sqlite3_str *text, const struct conversion *conversion, uint64_t bits)
{
    /* Without a modifier a value is an int, as in C, unless that would cut it short. */
    bool fits_int = (int64_t)bits >= INT32_MIN && (int64_t)bits <= UINT32_MAX;
    unsigned unused_bits = 64 - (conversion->bits ?: fits_int ? 32 : 64);
    bits <<= unused_bits;
    bits = is_one_of(conversion->letter, "di") ? (uint64_t)((int64_t)bits >> unused_bits) : bits >> unused_bits;
    append_printed(text, conversion->flags, (char[]){ 'l', 'l', conversion->letter, 0 }, (int)conversion->width,
                   (int)conversion->precision, (unsigned long long)bits);
}

static void append_word(sqlite3_str *text, const struct conversion *conversion, const char *word)
{
    append_printed(text, strchr(conversion->flags, '-') ? "-" : "", "s", (int)conversion->width,
                   conversion->letter == 's' ? (int)conversion->precision : NO_PRECISION, word);
}

static void append_character_or_pointer(sqlite3_str *text, const struct conversion *conversion, uint64_t bits)
{
    char word[sizeof "0x" + 2 * sizeof bits];
    uint8_t byte = (uint8_t)bits;
    if (conversion->letter == 'p')
        snprintf(word, sizeof word, "0x%llx", (unsigned long long)bits);
    else /* The text must stay UTF-8, and go on past a zero. */
        snprintf(word, sizeof word, byte && byte < 0x80 ? "%c" : "\\x%02x", byte);
    append_word(text, conversion, word);
}

/* Returns false if the conversion cannot print the value. */
static bool append_converted(sqlite3_str *text, const struct conversion *conversion, const struct event_value *value)
{
    if (conversion->width < -MOST_WIDTH || conversion->width > MOST_WIDTH || conversion->precision > MOST_WIDTH)
        return false;
    if (is_integer(value) && is_one_of(conversion->letter, "diuxXo"))
        append_integer(text, conversion, value->bits);
    else if (is_integer(value) && is_one_of(conversion->letter, "cp"))
        append_character_or_pointer(text, conversion, value->bits);
    else if (is_real(value) && is_one_of(conversion->letter, "fFeEgGaA"))
        append_printed(text, conversion->flags, (char[]){ conversion->letter, 0 }, (int)conversion->width,
                       (int)conversion->precision, event_value_real(*value));
    else if (value->type == EVENT_OPCODE && conversion->letter == 's')
        append_word(text, conversion, value->opcode);
    else
        return false;
    return true;
}

static void append_plain(sqlite3_str *text, const struct event_value *value)
{
    static const char LETTERS[] = {
        [EVENT_UNSIGNED] = 'u', [EVENT_SIGNED] = 'd', [EVENT_FLOAT] = 'g', [EVENT_DOUBLE] = 'g', [EVENT_OPCODE] = 's'
    };
    struct conversion plain = { .precision = NO_PRECISION, .bits = 64, .letter = LETTERS[value->type] };
    append_converted(text, &plain, value);
}

static void fill_conversion(struct filler *filler)
{
    struct conversion conversion = take_conversion(filler);
    const struct event_value *value = conversion.letter ? take_value(filler) : NULL;
    if (value && append_converted(filler->text, &conversion, value))
        return;
    sqlite3_str_appendf(filler->text, "%%!%s(", (char[]){ conversion.letter, 0 });
    if (value)
        append_plain(filler->text, value);
    else
        sqlite3_str_appendall(filler->text, "missing");
    sqlite3_str_appendall(filler->text, ")");
}

void event_text_append(sqlite3_str *text, const char *format, const struct event_value *values, unsigned count)
{
    struct filler filler = { text, format, values, count };
    while (*filler.format) {
        char next = *filler.format++;
        if (next == '%' && *filler.format != '%') {
            fill_conversion(&filler);
        } else {
            sqlite3_str_appendchar(text, 1, next);
            filler.format += next == '%';
        }
    }
    while (filler.values_left) {
        sqlite3_str_appendall(text, "%!(extra ");
        append_plain(text, take_value(&filler));
        sqlite3_str_appendall(text, ")");
    }
}
