/* Reads only the launches that are new or were unfinished, so that a refresh costs the same however long the session.
 */
#include "client/attach/activity.h"

#include "client/cli.h"
#include "client/output/units.h"
#include "client/reports/findings.h"
#include "common/clock.h"

#define LIVE_PROCESSES                                                                                  \
    "(SELECT p.* FROM processes AS p JOIN sessions AS s ON s.id = p.session_id WHERE state = 'running'" \
    "  AND exit_ns IS NULL)"
#define NEWEST_LAUNCH "(SELECT ifnull(max(id), 0) FROM stored_launches)"

/* How far back in each process it looks for launches that are still running. */
#define LOOK_BACK "100000"

static const char START[] =
    "PRAGMA temp_store = MEMORY;"
    "BEGIN;"
    "CREATE TEMP TABLE mark AS SELECT " NEWEST_LAUNCH " AS id, now_ns() AS time_ns, 0 AS interval_ns;"
    "CREATE TEMP TABLE recent (id INTEGER PRIMARY KEY, process_id, kernel_id, kernel_name, finished, duration_ns,"
    "  warp_instructions);"
    "INSERT INTO recent (id, finished) SELECT l.id, 0 FROM " LIVE_PROCESSES " AS p CROSS JOIN stored_launches AS l"
    "  WHERE l.session_id = p.session_id AND l.process_id = p.id AND NOT finished AND seq > (SELECT max(seq)"
    "    FROM stored_launches WHERE session_id = p.session_id AND process_id = p.id) - " LOOK_BACK ";"
    "COMMIT";

#define TAKE_LAUNCHES                                                                                              \
    "REPLACE INTO recent SELECT id, process_id, kernel_id, kernel_name, finished, duration_ns, warp_instructions " \
    "FROM launches WHERE "

static const char ADVANCE[] =
    "BEGIN;"
    "DELETE FROM recent WHERE finished;" TAKE_LAUNCHES "id IN (SELECT id FROM recent);" TAKE_LAUNCHES
    "id > (SELECT id FROM mark);"
    "DELETE FROM recent WHERE process_id NOT IN (SELECT id FROM " LIVE_PROCESSES ");"
    "UPDATE mark SET id = " NEWEST_LAUNCH ", interval_ns = now_ns() - time_ns, time_ns = now_ns();"
    "COMMIT";

/* A process that launched nothing has one row, with no kernel. */
#define RATES                                                                                                       \
    "SELECT session_id, pid, kernel_name, count(nullif(finished, 1)) AS running, count(nullif(finished, 0)) AS "    \
    "launches,"                                                                                                     \
    "  interval_ns, count(nullif(finished, 0)) * 1e9 / interval_ns AS launches_per_s, avg(duration_ns) AS mean_ns," \
    "  sum(duration_ns) * 100.0 / interval_ns AS gpu_percent,"                                                      \
    "  sum(warp_instructions) * 1e9 / interval_ns AS warp_instructions_per_s, command "                             \
    "FROM mark, " LIVE_PROCESSES " AS p LEFT JOIN recent ON recent.process_id = p.id "                              \
    "GROUP BY p.id, kernel_id ORDER BY launches = 0 AND running > 0 DESC, gpu_percent DESC, pid, kernel_name LIMIT ?1"

static const char FOR_PEOPLE[] =
    "SELECT session_id AS SESSION, pid AS PID, ifnull(" SHORT_KERNEL_NAME ", '') AS KERNEL, running AS RUNNING,"
    "  number(CAST(round(launches_per_s) AS INTEGER)) AS \"LAUNCHES/S\", duration(mean_ns) AS MEAN,"
    "  iif(gpu_percent IS NULL, '', printf('%.1f', gpu_percent)) AS \"GPU %\","
    "  number(CAST(warp_instructions_per_s AS INTEGER)) AS \"WARP INSTR/S\" "
    "FROM (" RATES ")";

static void now_ns(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count, (void)values;
    sqlite3_result_int64(context, clock_monotonic_ns());
}

int activity_start(sqlite3 *db)
{
    return units_register(db)
               ?: sqlite3_create_function(db, "now_ns", 0, SQLITE_UTF8, NULL, now_ns, NULL, NULL)
               ?: sqlite3_exec(db, START, NULL, NULL, NULL);
}

int activity_print(FILE *out, sqlite3 *db, enum rows_format format, int most_rows)
{
    AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
    return sqlite3_exec(db, ADVANCE, NULL, NULL, NULL)
               ?: sqlite3_prepare_v2(db, format == ROWS_TABLE ? FOR_PEOPLE : RATES, -1, &statement, NULL)
               ?: sqlite3_bind_int(statement, 1, most_rows)
               ?: rows_print(out, statement, format);
}
