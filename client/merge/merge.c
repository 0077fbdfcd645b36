/* Decides which sessions the output needs, and copies those of one input in one transaction. */
#include "client/merge/merge.h"

#include <string.h>

#include "client/merge/copier.h"
#include "client/merge/kernel_code.h"
#include "client/merge/progress.h"

/* In a hung launch, only the positions move on. */
#define SESSION_STAGE                                                                                          \
    "SELECT id, uuid, " SESSION_PROGRESS ", iif(end_ns IS NULL, (SELECT max(time_ns) FROM stored_positions"    \
    "    WHERE launch_id IN (SELECT id FROM stored_launches WHERE session_id = s.id)), 0), state = 'running'," \
    "  (SELECT message FROM stored_diagnostics WHERE session_id = s.id AND cause = 'session_abandoned') "      \
    "FROM stored_sessions AS s "

enum stage_column {
    STAGE_ID,
    STAGE_UUID,
    STAGE_PROGRESS,
    STAGE_POSITIONS_NS,
    STAGE_IS_RUNNING,
    STAGE_ABANDONMENT,
};

struct merge {
    struct copier *copier;
    struct merge_tally tally;
};

static int compare_stages(sqlite3_stmt *offered, sqlite3_stmt *held)
{
    for (int column = STAGE_PROGRESS; column <= STAGE_POSITIONS_NS; column++) {
        int64_t left = sqlite3_column_int64(offered, column), right = sqlite3_column_int64(held, column);
        if (left != right)
            return left > right ? 1 : -1;
    }
    return 0;
}

/* Its rows stay where they are, since this may be the original, which a daemon is still writing. */
static int mark_abandoned(struct copier *copier, int64_t id, const unsigned char *message)
{
    char *sql = sqlite3_mprintf("UPDATE stored_sessions SET state = 'truncated' WHERE id = %lld;"
                                "INSERT OR IGNORE INTO stored_diagnostics (session_id, severity, cause, count, message)"
                                "  VALUES (%lld, 'error', 'session_abandoned', 1, %Q)",
                                (long long)id, (long long)id, message);
    int result = sql ? sqlite3_exec(copier->into, sql, NULL, NULL, NULL) : SQLITE_NOMEM;
    sqlite3_free(sql);
    return result == SQLITE_OK ? 0 : copier_explain(copier, copier->into);
}

static int copy_session(struct merge *merge, int64_t id, int64_t replaced_id)
{
    ++*(replaced_id ? &merge->tally.updated : &merge->tally.added);
    return copier_copy_session(merge->copier, id, replaced_id);
}

static int merge_session(struct merge *merge, sqlite3_stmt *offered, sqlite3_stmt *held)
{
    sqlite3_bind_value(held, 1, sqlite3_column_value(offered, STAGE_UUID));
    bool is_held = sqlite3_step(held) == SQLITE_ROW;
    int64_t held_id = is_held ? sqlite3_column_int64(held, STAGE_ID) : 0;
    bool is_held_running = is_held && sqlite3_column_int(held, STAGE_IS_RUNNING);
    int order = is_held ? compare_stages(offered, held) : 1;
    if (sqlite3_reset(held) != SQLITE_OK)
        return copier_explain(merge->copier, merge->copier->into);
    if (order > 0)
        return copy_session(merge, sqlite3_column_int64(offered, STAGE_ID), held_id);
    const unsigned char *abandonment = sqlite3_column_text(offered, STAGE_ABANDONMENT);
    if (order == 0 && is_held_running && abandonment) {
        merge->tally.updated++;
        return mark_abandoned(merge->copier, held_id, abandonment);
    }
    merge->tally.unchanged++;
    return 0;
}

static int merge_sessions(struct merge *merge)
{
    struct copier *copier = merge->copier;
    AUTO(sqlite3_finalize) sqlite3_stmt *offered = NULL;
    AUTO(sqlite3_finalize) sqlite3_stmt *held = NULL;
    if (sqlite3_prepare_v2(copier->from, SESSION_STAGE "ORDER BY id", -1, &offered, NULL) != SQLITE_OK)
        return copier_explain(copier, copier->from);
    if (sqlite3_prepare_v2(copier->into, SESSION_STAGE "WHERE uuid = ?", -1, &held, NULL) != SQLITE_OK)
        return copier_explain(copier, copier->into);
    /* Even if it has every session, since `gputrace symbols` adds to the kernels of one that has ended. */
    int err = copier_copy_shared(copier) ?: kernel_code_merge(copier, &merge->tally.improved_kernels);
    while (!err && sqlite3_step(offered) == SQLITE_ROW)
        err = merge_session(merge, offered, held);
    return err || sqlite3_reset(offered) == SQLITE_OK ? err : copier_explain(copier, copier->from);
}

static int execute(struct copier *copier, sqlite3 *db, const char *sql)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : copier_explain(copier, db);
}

static int merge_open_files(struct merge_output *output, sqlite3 *from, struct failure *why)
{
    AUTO(copier_release) struct copier copier = { .from = from, .into = output->db, .why = why };
    struct merge merge = { .copier = &copier, .tally = output->tally };
    int err = execute(&copier, from, "BEGIN")
                  ?: execute(&copier, output->db, "BEGIN IMMEDIATE")
                  ?: merge_sessions(&merge)
                  ?: execute(&copier, output->db, "COMMIT");
    if (err)
        sqlite3_exec(output->db, "ROLLBACK", NULL, NULL, NULL);
    else
        output->tally = merge.tally;
    output->has_failed = copier.is_output_at_fault;
    return err;
}

/* Callers delete their inputs once this has succeeded, so each commit waits for the disk. */
static int open_output(struct merge_output *output, struct failure *why)
{
    int err = database_open_for_writing(output->path, &output->db, why);
    if (!err && sqlite3_exec(output->db, "PRAGMA synchronous = FULL", NULL, NULL, NULL) != SQLITE_OK)
        err = database_explain_error(output->db, "write", why);
    output->has_failed = err != 0;
    return err;
}

/* No option names an input. */
static void reword_cure(struct failure *why)
{
    char *cure = why ? strstr(why->message, "choose another file with --db") : NULL;
    if (cure)
        memcpy(cure, "leave it out", sizeof "leave it out");
}

int merge_output_add(struct merge_output *output, const char *from, struct failure *why)
{
    AUTO(database_close_untouched) sqlite3 *input = NULL;
    int err = database_open_for_reading(from, &input, why);
    if (!err && !output->db)
        err = open_output(output, why);
    if (!err)
        err = merge_open_files(output, input, why);
    if (err && !output->has_failed)
        reword_cure(why);
    return err;
}

void merge_output_close(struct merge_output *output)
{
    database_close(TAKE(output->db));
}

int merge_database(const char *into, const char *from, struct failure *why)
{
    struct merge_output output = { .path = into };
    int err = merge_output_add(&output, from, why);
    merge_output_close(&output);
    return err;
}
