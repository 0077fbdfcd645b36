/* Copies rows from one open database to another, giving them new ids and following those in every reference. */
#pragma once

#include <stdbool.h>

#include "client/merge/renumbering.h"
#include "client/merge/tables.h"
#include "schema/database.h"

struct table_copier {
    const struct merged_table *table;
    sqlite3_stmt *select, *match, *insert;
    struct buffer parents; /* For each column, the table_copier that it refers to, or NULL. */
    int id_column;         /* -1 if it has none. */
    struct renumbering ids;
};

/* Starts zeroed but for the first three. The caller holds a transaction on both. */
struct copier {
    sqlite3 *from, *into;
    struct failure *why;
    bool is_output_at_fault;
    struct table_copier tables[MERGED_TABLE_COUNT];
};

/* These return 0 or a negative errno. */

/* Copies the devices, kernels and layouts that the output lacks. It must come before any session. */
int copier_copy_shared(struct copier *copier);

/* The output's id of one of the input's kernels. */
int64_t copier_find_kernel(struct copier *copier, int64_t id);

/* Copies the rows of the input's `owner_id`. The first of the owner's tables gets `new_id`, unless that is 0. */
int copier_copy_owned(struct copier *copier, enum row_owner owner, int64_t owner_id, int64_t new_id);

/* Deletes the rows of the output's `owner_id`. */
int copier_delete_owned(struct copier *copier, enum row_owner owner, int64_t owner_id);

/* The copy takes the place and the id of the output's session `replaced_id`, unless that is 0. */
int copier_copy_session(struct copier *copier, int64_t id, int64_t replaced_id);

/* Takes `sql`. */
int copier_prepare(struct copier *copier, sqlite3 *db, char *sql, sqlite3_stmt **out);

/* Describes the last error of `db`, which is one of the two. */
int copier_explain(struct copier *copier, sqlite3 *db);

void copier_release(struct copier *copier);

static inline void copier_release_auto(struct copier *copier)
{
    copier_release(copier);
}
