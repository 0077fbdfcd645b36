/* Every stored table, and whose its rows are. Columns and references are read from the schema. */
#pragma once

#include <stddef.h>

enum row_owner {
    OWNER_FILE, /* All sessions share them. */
    OWNER_KERNEL,
    OWNER_LINES, /* A kernel's too, but they can come later and be replaced. */
    OWNER_SESSION,
};

struct merged_table {
    const char *name;
    enum row_owner owner;
    /* Picks the rows of the kernel or session ?1. */
    const char *condition;
    /* Yields the id of the output's row that stands for this one, if it has one. Columns are its named parameters. */
    const char *match;
};

enum {
    MERGED_TABLE_COUNT = 31
};

/* Each comes after those that it refers to. */
extern const struct merged_table MERGED_TABLES[MERGED_TABLE_COUNT];
