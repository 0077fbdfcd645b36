/* Reads only the launches that are new or were unfinished, so that a refresh costs the same however long the session.
 */
#include "client/attach/activity.h"

#include <errno.h>
#include <uthash.h>

#include "client/cli.h"
#include "client/output/units.h"
#include "client/reports/findings.h"
#include "common/clock.h"
#include "schema/database.h"

/* Where a database stood when it was last looked at. */
struct mark {
    char *path;
    int64_t time_ns;
    int64_t newest_launch;
    char *unfinished_launches; /* A JSON array of ids. */
    UT_hash_handle hh;
};

struct activity {
    sqlite3 *rows;
    struct mark *marks;
    int64_t interval_start_ns; /* 0 before the first. */
    bool has_running_session;
};

#define LIVE_PROCESSES                                                                                  \
    "(SELECT p.* FROM processes AS p JOIN sessions AS s ON s.id = p.session_id WHERE state = 'running'" \
    "  AND exit_ns IS NULL)"

/* How far back in each process the first look goes for launches that are still running. */
#define LOOK_BACK "100000"

#define TAKE_LAUNCHES                                                                                    \
    "CREATE TEMP TABLE recent AS SELECT id, process_id, kernel_id, kernel_name, finished, duration_ns, " \
    "warp_instructions FROM launches WHERE "

static const char TAKE_UNFINISHED[] = TAKE_LAUNCHES
    "id IN (SELECT l.id FROM " LIVE_PROCESSES " AS p CROSS JOIN stored_launches AS l"
    "  WHERE l.session_id = p.session_id AND l.process_id = p.id AND NOT finished AND seq > (SELECT max(seq)"
    "    FROM stored_launches WHERE session_id = p.session_id AND process_id = p.id) - " LOOK_BACK ")";

static const char TAKE_NEW[] =
    TAKE_LAUNCHES "id IN (SELECT value FROM json_each(?1) UNION ALL SELECT id FROM stored_launches WHERE id > ?2)";

static const char STANDING[] =
    "SELECT (SELECT max(id) FROM stored_launches), EXISTS (SELECT 1 FROM sessions WHERE state = 'running'),"
    "  json_group_array(id) FROM recent WHERE NOT finished AND process_id IN (SELECT id FROM " LIVE_PROCESSES ")";

/* A process that launched nothing has one row, with no kernel. A rank's session has no id until it is published. */
static const char RATES[] =
    "SELECT iif(?2, NULL, session_id), pid, kernel_name, count(nullif(finished, 1)), count(nullif(finished, 0)), ?1,"
    "  count(nullif(finished, 0)) * 1e9 / ?1, avg(duration_ns), sum(duration_ns) * 100.0 / ?1,"
    "  sum(warp_instructions) * 1e9 / ?1, command, rank "
    "FROM " LIVE_PROCESSES " AS p LEFT JOIN recent ON recent.process_id = p.id GROUP BY p.id, kernel_id";

static const char CREATE[] =
    "CREATE TABLE rates (session_id, pid, kernel_name, running, launches, interval_ns, launches_per_s, mean_ns,"
    "  gpu_percent, warp_instructions_per_s, command, rank)";
static const char INSERT[] = "INSERT INTO rates VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";

#define IN_ORDER " FROM rates ORDER BY launches = 0 AND running > 0 DESC, gpu_percent DESC, pid, kernel_name LIMIT ?1"

static const char FOR_PROGRAMS[] = "SELECT *" IN_ORDER;
static const char FOR_PEOPLE[] =
    "SELECT ifnull(session_id, '') AS SESSION, ifnull(rank, '') AS RANK, pid AS PID,"
    "  ifnull(" SHORT_KERNEL_NAME ", '') AS KERNEL, running AS RUNNING,"
    "  number(CAST(round(launches_per_s) AS INTEGER)) AS \"LAUNCHES/S\", duration(mean_ns) AS MEAN,"
    "  iif(gpu_percent IS NULL, '', printf('%.1f', gpu_percent)) AS \"GPU %\","
    "  number(CAST(warp_instructions_per_s AS INTEGER)) AS \"WARP INSTR/S\"" IN_ORDER;

static int explain_own(int result, struct failure *why)
{
    return result == SQLITE_OK ? 0 : FAIL(why, -EIO, "cannot list the kernels: %s", sqlite3_errstr(result));
}

int activity_create(struct activity **out, struct failure *why)
{
    struct activity *activity = *out = cli_allocated(calloc(1, sizeof *activity));
    int result = sqlite3_open(":memory:", &activity->rows) ?: units_register(activity->rows);
    return explain_own(result ?: sqlite3_exec(activity->rows, CREATE, NULL, NULL, NULL), why);
}

void activity_free(struct activity *activity)
{
    struct mark *mark = activity->marks;
    HASH_CLEAR(hh, activity->marks);
    for (struct mark *next; mark; mark = next) {
        next = mark->hh.next;
        free(mark->path);
        free(mark->unfinished_launches);
        free(mark);
    }
    sqlite3_close(activity->rows);
    free(activity);
}

/* All of a database that appears later is from this interval. */
static struct mark *find_mark(struct activity *activity, const char *path)
{
    struct mark *mark;
    HASH_FIND_STR(activity->marks, path, mark);
    if (!mark) {
        mark = cli_allocated(malloc(sizeof *mark));
        *mark = (struct mark){ .path = cli_format("%s", path), .time_ns = activity->interval_start_ns };
        HASH_ADD_STR(activity->marks, path, mark);
    }
    return mark;
}

/* These three return an SQLite result. */

static int take_launches(sqlite3 *db, const struct mark *mark)
{
    if (!mark->time_ns)
        return sqlite3_exec(db, TAKE_UNFINISHED, NULL, NULL, NULL);
    AUTO(sqlite3_finalize) sqlite3_stmt *take = NULL;
    int result = sqlite3_prepare_v2(db, TAKE_NEW, -1, &take, NULL)
                     ?: sqlite3_bind_text(take, 1, mark->unfinished_launches, -1, SQLITE_STATIC)
                     ?: sqlite3_bind_int64(take, 2, mark->newest_launch) ?: sqlite3_step(take);
    return result == SQLITE_DONE ? SQLITE_OK : result;
}

static int add_rates(struct activity *activity, sqlite3 *db, int64_t interval_ns, bool is_rank)
{
    AUTO(sqlite3_finalize) sqlite3_stmt *rates = NULL;
    AUTO(sqlite3_finalize) sqlite3_stmt *insert = NULL;
    int result = sqlite3_prepare_v2(activity->rows, INSERT, -1, &insert, NULL)
                     ?: sqlite3_prepare_v2(db, RATES, -1, &rates, NULL)
                     ?: sqlite3_bind_int64(rates, 1, interval_ns) ?: sqlite3_bind_int(rates, 2, is_rank);
    while (result == SQLITE_OK && sqlite3_step(rates) == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(rates); i++)
            sqlite3_bind_value(insert, i + 1, sqlite3_column_value(rates, i));
        sqlite3_step(insert);
        result = sqlite3_reset(insert);
    }
    return result ?: sqlite3_reset(rates);
}

static int move_mark(struct activity *activity, sqlite3 *db, struct mark *mark, int64_t time_ns)
{
    AUTO(sqlite3_finalize) sqlite3_stmt *row = NULL;
    int result = sqlite3_prepare_v2(db, STANDING, -1, &row, NULL) ?: sqlite3_step(row);
    if (result != SQLITE_ROW)
        return result;
    mark->time_ns = time_ns;
    mark->newest_launch = sqlite3_column_int64(row, 0);
    activity->has_running_session |= sqlite3_column_int(row, 1);
    free(mark->unfinished_launches);
    mark->unfinished_launches = cli_format("%s", sqlite3_column_text(row, 2));
    return SQLITE_OK;
}

static int look(struct activity *activity, const char *path, bool is_rank, struct failure *why)
{
    AUTO(database_close_untouched) sqlite3 *db = NULL;
    int err = database_open_for_reading(path, &db, why);
    if (err)
        return err;
    struct mark *mark = find_mark(activity, path);
    int64_t now_ns = clock_monotonic_ns();
    int result = sqlite3_exec(db, "PRAGMA temp_store = MEMORY; BEGIN", NULL, NULL, NULL)
                     ?: take_launches(db, mark)
                     ?: add_rates(activity, db, now_ns - mark->time_ns, is_rank)
                     ?: move_mark(activity, db, mark, now_ns);
    return result == SQLITE_OK ? 0 : database_explain_error(db, "read", why);
}

int activity_look(struct activity *activity, const char *path, bool is_rank, struct failure *why)
{
    int err = look(activity, path, is_rank, why);
    /* A run's new file has no tables at first. */
    if (err == -ENODATA)
        return 0;
    return err && is_rank && access(path, F_OK) != 0 ? 0 : err;
}

bool activity_has_running_session(const struct activity *activity)
{
    return activity->has_running_session;
}

int activity_print(FILE *out, struct activity *activity, enum rows_format format, int most_rows, struct failure *why)
{
    AUTO(sqlite3_finalize) sqlite3_stmt *rows = NULL;
    int result = sqlite3_prepare_v2(activity->rows, format == ROWS_TABLE ? FOR_PEOPLE : FOR_PROGRAMS, -1, &rows, NULL);
    return explain_own(result ?: sqlite3_bind_int(rows, 1, most_rows) ?: rows_print(out, rows, format), why);
}

int activity_begin_interval(struct activity *activity, struct failure *why)
{
    activity->interval_start_ns = clock_monotonic_ns();
    activity->has_running_session = false;
    return explain_own(sqlite3_exec(activity->rows, "DELETE FROM rates", NULL, NULL, NULL), why);
}
