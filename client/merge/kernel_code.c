/* Both files' rows for a kernel are about the same code, so its lines and its SASS text can each come from either. */
#include "client/merge/kernel_code.h"

#include "client/cli.h"

#define LINE_COLUMNS "file, line, user_file, user_line, stack"

struct worth {
    bool has_instructions;
    bool has_sass;
    int64_t lines; /* 0 for none, and greater with more source text. */
};

static const char WORTH[] = "SELECT EXISTS (SELECT 1 FROM stored_instructions WHERE kernel_id = ?1),"
                            "  (SELECT sass IS NOT NULL FROM stored_instructions WHERE kernel_id = ?1 LIMIT 1),"
                            "  EXISTS (SELECT 1 FROM stored_source_files WHERE kernel_id = ?1)"
                            "    + (SELECT count(*) FROM stored_source_lines WHERE kernel_id = ?1)";

struct kernel_pair {
    int64_t offered_id, held_id;
    struct worth offered, held;
};

static int weigh(struct copier *copier, sqlite3_stmt *row, int64_t kernel_id, struct worth *out)
{
    sqlite3_bind_int64(row, 1, kernel_id);
    if (sqlite3_step(row) == SQLITE_ROW)
        *out = (struct worth){ sqlite3_column_int(row, 0), sqlite3_column_int(row, 1), sqlite3_column_int64(row, 2) };
    return sqlite3_reset(row) == SQLITE_OK ? 0 : copier_explain(copier, sqlite3_db_handle(row));
}

/* `places` has a question mark for each of `columns`. */
static int update_instructions(struct copier *copier, const struct kernel_pair *pair, const char *columns,
                               const char *places)
{
    static const char SELECT[] = "SELECT %s, pc, ? FROM stored_instructions WHERE kernel_id = ?";
    static const char UPDATE[] = "UPDATE stored_instructions SET (%s) = (%s) WHERE pc = ? AND kernel_id = ?";
    AUTO(sqlite3_finalize) sqlite3_stmt *select = NULL;
    AUTO(sqlite3_finalize) sqlite3_stmt *update = NULL;
    int err = copier_prepare(copier, copier->from, cli_format(SELECT, columns), &select)
                  ?: copier_prepare(copier, copier->into, cli_format(UPDATE, columns, places), &update);
    if (err)
        return err;
    sqlite3_bind_int64(select, 1, pair->held_id);
    sqlite3_bind_int64(select, 2, pair->offered_id);
    while (sqlite3_step(select) == SQLITE_ROW) {
        int result = SQLITE_OK;
        for (int i = 0; i < sqlite3_column_count(select) && result == SQLITE_OK; i++)
            result = sqlite3_bind_value(update, i + 1, sqlite3_column_value(select, i));
        if (result != SQLITE_OK || sqlite3_step(update) != SQLITE_DONE)
            return copier_explain(copier, copier->into);
        sqlite3_reset(update);
    }
    return sqlite3_reset(select) == SQLITE_OK ? 0 : copier_explain(copier, copier->from);
}

static int merge_kernel(struct copier *copier, const struct kernel_pair *pair, int64_t *improved)
{
    bool gains_lines = pair->offered.lines > pair->held.lines,
         gains_sass = pair->offered.has_sass > pair->held.has_sass;
    int err = gains_lines && pair->held.lines ? copier_delete_owned(copier, OWNER_LINES, pair->held_id) : 0;
    if (!err && gains_lines)
        err = copier_copy_owned(copier, OWNER_LINES, pair->offered_id, 0);
    if (!pair->held.has_instructions)
        return err ?: copier_copy_owned(copier, OWNER_KERNEL, pair->offered_id, 0);
    *improved += gains_lines || gains_sass;
    if (!err && gains_lines)
        err = update_instructions(copier, pair, LINE_COLUMNS, "?, ?, ?, ?, ?");
    return err || !gains_sass ? err : update_instructions(copier, pair, "sass", "?");
}

int kernel_code_merge(struct copier *copier, int64_t *improved)
{
    AUTO(sqlite3_finalize) sqlite3_stmt *kernels = NULL;
    AUTO(sqlite3_finalize) sqlite3_stmt *offered = NULL;
    AUTO(sqlite3_finalize) sqlite3_stmt *held = NULL;
    int err = copier_prepare(copier, copier->from, cli_format("SELECT id FROM stored_kernels"), &kernels)
                  ?: copier_prepare(copier, copier->from, cli_format("%s", WORTH), &offered)
                  ?: copier_prepare(copier, copier->into, cli_format("%s", WORTH), &held);
    while (!err && sqlite3_step(kernels) == SQLITE_ROW) {
        struct kernel_pair pair = { .offered_id = sqlite3_column_int64(kernels, 0) };
        pair.held_id = copier_find_kernel(copier, pair.offered_id);
        err = weigh(copier, offered, pair.offered_id, &pair.offered) ?: weigh(copier, held, pair.held_id, &pair.held);
        if (!err && pair.offered.has_instructions)
            err = merge_kernel(copier, &pair, improved);
    }
    return err || sqlite3_reset(kernels) == SQLITE_OK ? err : copier_explain(copier, copier->from);
}
