/* A session goes whole, in one transaction. The file shrinks afterwards, a little at a time, to keep the log small. */
#include "daemon/ingest/purge.h"

#include <inttypes.h>

#include "common/clock.h"
#include "daemon/ingest/claims.h"

#define STEP_NS (100 * NS_PER_MS)

#define OF_SESSION " WHERE session_id = ?1"
#define OF_LAUNCHES " WHERE launch_id IN (SELECT id FROM stored_launches WHERE session_id = ?1)"
#define OF_TOTALS " WHERE totals_id IN (SELECT id FROM stored_totals WHERE session_id = ?1)"
#define OF_PROCESSES " WHERE process_id IN (SELECT id FROM stored_processes WHERE session_id = ?1)"

/* Each table comes before those by which its rows are found. */
static const char *const SESSION_DELETIONS[] = {
    "DELETE FROM stored_chunks" OF_LAUNCHES,         "DELETE FROM stored_launch_counts" OF_LAUNCHES,
    "DELETE FROM stored_launch_memory" OF_LAUNCHES,  "DELETE FROM stored_positions" OF_LAUNCHES,
    "DELETE FROM stored_probe_counters" OF_LAUNCHES, "DELETE FROM stored_thread_counts" OF_LAUNCHES,
    "DELETE FROM stored_warps" OF_LAUNCHES,          "DELETE FROM stored_block_totals" OF_TOTALS,
    "DELETE FROM stored_guard_totals" OF_TOTALS,     "DELETE FROM stored_site_totals" OF_TOTALS,
    "DELETE FROM stored_call_sites" OF_PROCESSES,    "DELETE FROM stored_probe_names" OF_PROCESSES,
    "DELETE FROM stored_allocations" OF_SESSION,     "DELETE FROM stored_copies" OF_SESSION,
    "DELETE FROM stored_diagnostics" OF_SESSION,     "DELETE FROM stored_launches" OF_SESSION,
    "DELETE FROM stored_processes" OF_SESSION,       "DELETE FROM stored_ranges" OF_SESSION,
    "DELETE FROM stored_totals" OF_SESSION,          "DELETE FROM stored_sessions WHERE id = ?1",
};

/* A running session may hold the id of a kernel that it has not launched yet, so then every kernel stays. */
static const char KERNEL_DELETIONS[] =
    "CREATE TEMP TABLE unused AS"
    "  SELECT id FROM stored_kernels WHERE NOT EXISTS (SELECT 1 FROM stored_sessions WHERE state = 'running')"
    "    AND id NOT IN (SELECT kernel_id FROM stored_launches) AND id NOT IN (SELECT kernel_id FROM stored_totals);"
    "DELETE FROM stored_instructions WHERE kernel_id IN temp.unused;"
    "DELETE FROM stored_basic_blocks WHERE kernel_id IN temp.unused;"
    "DELETE FROM stored_edges WHERE kernel_id IN temp.unused;"
    "DELETE FROM stored_layouts WHERE kernel_id IN temp.unused;"
    "DELETE FROM stored_kernels WHERE id IN temp.unused;"
    "DROP TABLE temp.unused";

static int check_named(struct store *store, const struct purge_rule *rule)
{
    for (size_t i = 0; i < rule->id_count; i++) {
        enum {
            MISSING,
            ENDED,
            RUNNING
        };
        int64_t state = MISSING;
        int err = STORE_RUN(store, &state, "SELECT iif(state = 'running', ?, ?) FROM stored_sessions WHERE id = ?",
                            sql_int(RUNNING), sql_int(ENDED), sql_int(rule->ids[i]));
        if (err)
            return err;
        if (state != ENDED)
            return STORE_REFUSE(store, "session %" PRId64 " %s, so nothing was removed", rule->ids[i],
                                state == RUNNING ? "is still running" : "does not exist");
    }
    return 0;
}

static int find_aged(struct store *store, struct purge *purge, int64_t *id)
{
    int err = STORE_RUN(store, id,
                        "SELECT min(id) FROM stored_sessions WHERE id > ?1 AND state != 'running' AND"
                        "  (ifnull(end_ns, start_ns) < ?2 OR max(ifnull(end_ns, 0), stored_ns) < ?3)",
                        sql_int(purge->last_aged_id), sql_id(purge->rule.ended_before_ns),
                        sql_id(purge->rule.stored_before_ns));
    purge->last_aged_id = *id ?: INT64_MAX;
    return err;
}

static int find_surplus(struct store *store, uint64_t keep_bytes, int64_t *id)
{
    return STORE_RUN(store, id,
                     "SELECT id FROM stored_sessions WHERE state != 'running'"
                     "  AND id < (SELECT max(id) FROM stored_sessions)"
                     "  AND (SELECT (page_count - freelist_count) * page_size"
                     "       FROM pragma_page_count, pragma_freelist_count, pragma_page_size) > ? "
                     "ORDER BY id LIMIT 1",
                     sql_id((int64_t)keep_bytes));
}

/* Leaves `id` 0 when there is none left. */
static int find_next(struct store *store, struct purge *purge, int64_t *id)
{
    if (purge->next_named < purge->rule.id_count) {
        *id = purge->rule.ids[purge->next_named++];
        return 0;
    }
    int err = find_aged(store, purge, id);
    return err || *id ? err : find_surplus(store, purge->rule.keep_bytes, id);
}

static int remove_session(struct store *store, struct purge *purge, int64_t id)
{
    int err = 0;
    for (size_t i = 0; i < LENGTH_OF(SESSION_DELETIONS) && !err; i++)
        err = STORE_RUN(store, NULL, SESSION_DELETIONS[i], sql_int(id));
    /* None changed if it was named twice, or another removal got to it first. */
    if (!err && sqlite3_changes(store->db) && buffer_append(&purge->removed, &id, sizeof id) != 0)
        return STORE_OUT_OF_MEMORY(store);
    return err;
}

/* A dry run does it all at once and takes it back, which is the only way to learn how much each session frees. */
static int remove_some(struct store *store, struct purge *purge)
{
    int64_t deadline_ns = purge->rule.is_dry_run ? INT64_MAX : clock_monotonic_ns() + STEP_NS;
    int err = purge->removed.size ? 0 : claims_end_abandoned(store) ?: check_named(store, &purge->rule);
    int64_t id = 0;
    do {
        err = err ?: find_next(store, purge, &id);
        if (!err && id)
            err = remove_session(store, purge, id);
    } while (!err && id && clock_monotonic_ns() < deadline_ns);
    if (err || id)
        return err ?: store_commit(store);
    if (purge->rule.is_dry_run) {
        purge->phase = PURGE_FINISHED;
        store_roll_back(store);
        return 0;
    }
    err = purge->removed.size ? store_execute(store, KERNEL_DELETIONS) : 0;
    purge->phase = PURGE_SHRINKING;
    return err ?: store_commit(store);
}

static int count_free_pages(struct store *store, int64_t *count)
{
    /* A copy that was vacuumed without auto_vacuum cannot shrink this way, and reuses its free pages instead. */
    return STORE_RUN(store, count,
                     "SELECT freelist_count FROM pragma_freelist_count, pragma_auto_vacuum "
                     "WHERE auto_vacuum = ?",
                     sql_int(2));
}

static int shrink_some(struct store *store, struct purge *purge)
{
    int64_t free_pages = 0;
    purge->is_space_held = !store_empty_log(store, true);
    int err = purge->is_space_held ? 0 : count_free_pages(store, &free_pages);
    if (!err && free_pages)
        err = store_execute(store, "PRAGMA incremental_vacuum(2048)");
    if (!free_pages)
        purge->phase = PURGE_FINISHED;
    return err ?: store_commit(store);
}

int purge_step(struct store *store, struct purge *purge)
{
    return purge->phase == PURGE_REMOVING ? remove_some(store, purge) : shrink_some(store, purge);
}
