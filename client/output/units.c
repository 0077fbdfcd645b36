/* Rounds quantities to three digits of a fitting unit, for C and for SQL. */
#include "client/output/units.h"

#include <stdio.h>

#include "common/macros.h"

struct unit {
    const char *name;
    double size;
};

static const struct unit DURATIONS[] = {
    { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 }, { "min", 60e9 }, { "h", 3600e9 }, { 0 },
};
static const struct unit SIZES[] = { { "B", 1 }, { "kB", 1e3 }, { "MB", 1e6 }, { "GB", 1e9 }, { "TB", 1e12 }, { 0 } };

static struct quantity scale(double value, const struct unit *unit)
{
    while (unit[1].name && value >= 0.9995 * unit[1].size)
        unit++;
    value /= unit->size;
    int decimals = unit->size == 1 ? 0 : (value < 99.95) + (value < 9.995);
    struct quantity quantity;
    snprintf(quantity.text, sizeof quantity.text, "%.*f %s", decimals, value, unit->name);
    return quantity;
}

struct quantity units_duration(double ns)
{
    return scale(ns, DURATIONS);
}

struct quantity units_size(double bytes)
{
    return scale(bytes, SIZES);
}

struct quantity units_count(int64_t count, const char *one, const char *many)
{
    struct quantity quantity;
    sqlite3_snprintf(sizeof quantity.text, quantity.text, "%,lld%s%s", (long long)count, *one ? " " : "",
                     count == 1 ? one : many);
    return quantity;
}

static void give(sqlite3_context *context, sqlite3_value *value, struct quantity quantity)
{
    sqlite3_result_text(context, sqlite3_value_type(value) == SQLITE_NULL ? "" : quantity.text, -1, SQLITE_TRANSIENT);
}

static void sql_scale(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    give(context, values[0], scale(sqlite3_value_double(values[0]), sqlite3_user_data(context)));
}

static void sql_count(sqlite3_context *context, int count, sqlite3_value **values)
{
    const char *one = count > 1 ? (const char *)sqlite3_value_text(values[1]) : "";
    const char *many = count > 1 ? (const char *)sqlite3_value_text(values[2]) : "";
    give(context, values[0], units_count(sqlite3_value_int64(values[0]), one, many));
}

int units_register(sqlite3 *db)
{
    static const struct {
        const char *name;
        int arguments;
        void (*call)(sqlite3_context *context, int count, sqlite3_value **values);
        const struct unit *units;
    } FUNCTIONS[] = {
        { "duration", 1, sql_scale, DURATIONS },
        { "size", 1, sql_scale, SIZES },
        { "number", 1, sql_count, NULL },
        { "counted", 3, sql_count, NULL },
    };
    int result = SQLITE_OK;
    for (size_t i = 0; i < LENGTH_OF(FUNCTIONS) && result == SQLITE_OK; i++)
        result = sqlite3_create_function(db, FUNCTIONS[i].name, FUNCTIONS[i].arguments, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                         (void *)FUNCTIONS[i].units, FUNCTIONS[i].call, NULL, NULL);
    return result;
}
