/* Builds each table's statements from the output's schema, and moves rows through them one at a time. */
#include "client/merge/copier.h"

#include <errno.h>
#include <string.h>

#include "client/cli.h"

static const char COLUMNS[] = "SELECT name, (SELECT `table` FROM pragma_foreign_key_list(?1) WHERE `from` = name),"
                              "  name = 'id' AND pk = 1 FROM pragma_table_info(?1) ORDER BY cid";

int copier_explain(struct copier *copier, sqlite3 *db)
{
    if (db == copier->into && sqlite3_errcode(db) == SQLITE_CONSTRAINT)
        return FAIL(copier->why, -EINVAL, "cannot merge %s: it contradicts what %s holds (%s); keep it apart",
                    sqlite3_db_filename(copier->from, "main"), sqlite3_db_filename(db, "main"), sqlite3_errmsg(db));
    copier->is_output_at_fault = db == copier->into;
    return database_explain_error(db, db == copier->into ? "write" : "read", copier->why);
}

static struct table_copier *find_table(struct copier *copier, const char *name)
{
    for (size_t i = 0; name && i < MERGED_TABLE_COUNT; i++)
        if (!strcmp(MERGED_TABLES[i].name, name))
            return &copier->tables[i];
    return NULL;
}

int copier_prepare(struct copier *copier, sqlite3 *db, char *sql, sqlite3_stmt **out)
{
    int result = sqlite3_prepare_v2(db, sql, -1, out, NULL);
    free(sql);
    return result == SQLITE_OK ? 0 : copier_explain(copier, db);
}

static void list_append(char **list, const char *prefix, const char *name)
{
    AUTO(free) char *before = *list;
    *list = cli_format("%s%s%s%s", before ?: "", before ? ", " : "", prefix, name);
}

static int prepare_table(struct copier *copier, struct table_copier *copy, const struct merged_table *table)
{
    *copy = (struct table_copier){ .table = table, .id_column = -1 };
    AUTO(sqlite3_finalize) sqlite3_stmt *columns = NULL;
    int err = copier_prepare(copier, copier->into, cli_format("%s", COLUMNS), &columns);
    if (err)
        return err;
    sqlite3_bind_text(columns, 1, table->name, -1, SQLITE_STATIC);
    AUTO(free) char *names = NULL;
    AUTO(free) char *parameters = NULL;
    for (int i = 0; sqlite3_step(columns) == SQLITE_ROW; i++) {
        list_append(&names, "", (const char *)sqlite3_column_text(columns, 0));
        list_append(&parameters, ":", (const char *)sqlite3_column_text(columns, 0));
        void *parent = find_table(copier, (const char *)sqlite3_column_text(columns, 1));
        if (buffer_append(&copy->parents, &parent, sizeof parent) != 0)
            return FAIL(copier->why, -ENOMEM, "out of memory");
        if (sqlite3_column_int(columns, 2))
            copy->id_column = i;
    }
    if (sqlite3_reset(columns) != SQLITE_OK)
        return copier_explain(copier, copier->into);
    /* Sorting only the ids keeps large rows out of the sorter. */
    char *select = copy->id_column < 0
                       ? cli_format("SELECT %s FROM %s WHERE %s", names ?: "*", table->name, table->condition)
                       : cli_format("SELECT %s FROM %s WHERE id IN (SELECT id FROM %s WHERE %s) ORDER BY id", names,
                                    table->name, table->name, table->condition);
    return copier_prepare(copier, copier->from, select, &copy->select)
               ?: copier_prepare(copier, copier->into, cli_format("INSERT INTO %s VALUES (%s)", table->name, parameters ?: ""),
                          &copy->insert)
               ?: copier_prepare(copier, copier->into, cli_format("%s", table->match ?: ""), &copy->match);
}

/* Gives the current row's column to `statement`, as its parameter number `place`. */
static int bind_column(struct copier *copier, struct table_copier *copy, int column, sqlite3_stmt *statement, int place)
{
    const struct table_copier *parent = ((struct table_copier **)copy->parents.data)[column];
    if (!parent || sqlite3_column_type(copy->select, column) == SQLITE_NULL)
        return sqlite3_bind_value(statement, place, sqlite3_column_value(copy->select, column)) == SQLITE_OK
                   ? 0
                   : copier_explain(copier, copier->into);
    int64_t id = renumbering_find(&parent->ids, sqlite3_column_int64(copy->select, column));
    if (!id)
        return FAIL(
            copier->why, -EIO, "cannot read %s: it is damaged (a row of %s has a %s that is missing); leave it out",
            sqlite3_db_filename(copier->from, "main"), copy->table->name, sqlite3_column_name(copy->select, column));
    sqlite3_bind_int64(statement, place, id);
    return 0;
}

/* Leaves `id` as it is if no row matches. */
static int match_row(struct copier *copier, struct table_copier *copy, int64_t *id)
{
    for (int column = 0; column < sqlite3_column_count(copy->select); column++) {
        int place = sqlite3_bind_parameter_index(copy->match, sqlite3_bind_parameter_name(copy->insert, column + 1));
        int err = place ? bind_column(copier, copy, column, copy->match, place) : 0;
        if (err)
            return err;
    }
    if (sqlite3_step(copy->match) == SQLITE_ROW)
        *id = sqlite3_column_int64(copy->match, 0);
    return sqlite3_reset(copy->match) == SQLITE_OK ? 0 : copier_explain(copier, copier->into);
}

/* The row gets `id`, or if that is 0, the next free one. */
static int insert_row(struct copier *copier, struct table_copier *copy, int64_t *id)
{
    for (int column = 0; column < sqlite3_column_count(copy->select); column++) {
        int err = 0;
        if (column != copy->id_column)
            err = bind_column(copier, copy, column, copy->insert, column + 1);
        else if (*id)
            sqlite3_bind_int64(copy->insert, column + 1, *id);
        else
            sqlite3_bind_null(copy->insert, column + 1);
        if (err)
            return err;
    }
    sqlite3_step(copy->insert);
    *id = sqlite3_last_insert_rowid(copier->into);
    return sqlite3_reset(copy->insert) == SQLITE_OK ? 0 : copier_explain(copier, copier->into);
}

static int copy_row(struct copier *copier, struct table_copier *copy, int64_t id)
{
    int err = copy->match ? match_row(copier, copy, &id) : 0;
    if (!err && !(copy->match && id))
        err = insert_row(copier, copy, &id);
    if (err || copy->id_column < 0)
        return err;
    err = renumbering_add(&copy->ids, sqlite3_column_int64(copy->select, copy->id_column), id);
    return err ? FAIL(copier->why, err, "out of memory") : 0;
}

/* `new_id` is 0 unless there is just one row. */
static int copy_rows(struct copier *copier, struct table_copier *copy, int64_t owner_id, int64_t new_id)
{
    renumbering_release(&copy->ids);
    if (copy->table->owner != OWNER_FILE)
        sqlite3_bind_int64(copy->select, 1, owner_id);
    int err = 0;
    while (!err && sqlite3_step(copy->select) == SQLITE_ROW)
        err = copy_row(copier, copy, new_id);
    return sqlite3_reset(copy->select) == SQLITE_OK || err ? err : copier_explain(copier, copier->from);
}

int copier_copy_owned(struct copier *copier, enum row_owner owner, int64_t owner_id, int64_t new_id)
{
    int err = 0;
    for (size_t i = 0; i < MERGED_TABLE_COUNT && !err; i++) {
        if (MERGED_TABLES[i].owner == owner) {
            err = copy_rows(copier, &copier->tables[i], owner_id, new_id);
            new_id = 0;
        }
    }
    return err;
}

static int delete_rows(struct copier *copier, const struct merged_table *table, int64_t owner_id)
{
    AUTO(sqlite3_finalize) sqlite3_stmt *deletion = NULL;
    int err = copier_prepare(copier, copier->into, cli_format("DELETE FROM %s WHERE %s", table->name, table->condition),
                             &deletion);
    if (err)
        return err;
    sqlite3_bind_int64(deletion, 1, owner_id);
    return sqlite3_step(deletion) == SQLITE_DONE ? 0 : copier_explain(copier, copier->into);
}

int copier_delete_owned(struct copier *copier, enum row_owner owner, int64_t owner_id)
{
    int err = 0;
    for (size_t i = MERGED_TABLE_COUNT; i-- && !err;)
        if (MERGED_TABLES[i].owner == owner)
            err = delete_rows(copier, &MERGED_TABLES[i], owner_id);
    return err;
}

int copier_copy_shared(struct copier *copier)
{
    int err = 0;
    for (size_t i = 0; i < MERGED_TABLE_COUNT && !err; i++)
        err = prepare_table(copier, &copier->tables[i], &MERGED_TABLES[i]);
    return err ?: copier_copy_owned(copier, OWNER_FILE, 0, 0);
}

int64_t copier_find_kernel(struct copier *copier, int64_t id)
{
    return renumbering_find(&find_table(copier, "stored_kernels")->ids, id);
}

int copier_copy_session(struct copier *copier, int64_t id, int64_t replaced_id)
{
    int err = replaced_id ? copier_delete_owned(copier, OWNER_SESSION, replaced_id) : 0;
    return err ?: copier_copy_owned(copier, OWNER_SESSION, id, replaced_id);
}

void copier_release(struct copier *copier)
{
    for (struct table_copier *copy = copier->tables; copy < copier->tables + MERGED_TABLE_COUNT; copy++) {
        sqlite3_finalize(copy->select);
        sqlite3_finalize(copy->match);
        sqlite3_finalize(copy->insert);
        buffer_release(&copy->parents);
        renumbering_release(&copy->ids);
    }
}
