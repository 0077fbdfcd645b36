/* Quantities as people read them. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

struct quantity {
    char text[48];
};

struct quantity units_duration(double ns);
struct quantity units_size(double bytes);

/* "1 launch", "1,024 launches". */
struct quantity units_count(int64_t count, const char *one, const char *many);

/* Gives SQL duration(ns), size(bytes), number(n) and counted(n, one, many), each of which makes NULL into "". */
int units_register(sqlite3 *db);
