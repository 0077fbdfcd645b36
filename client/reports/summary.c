/* Reads the summary from the database alone, so that a replayed session has the same one. */
#include "client/reports/summary.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#include "client/cli.h"
#include "client/output/rows.h"
#include "client/output/units.h"
#include "client/reports/findings.h"
#include "common/macros.h"
#include "common/shell.h"

#define TOP_KERNELS "10"
#define MOST_RUNNING "4"
#define MOST_DIAGNOSTICS "8"
#define HAS_ERRORS "EXISTS (SELECT 1 FROM diagnostics WHERE session_id = ?1 AND severity = 'error')"
#define IS_CUT_SHORT "EXISTS (SELECT 1 FROM processes WHERE session_id = ?1 AND exit_ns IS NULL)"
/* Any other cause of the state `truncated` than the size cap is an error. */
#define IS_UNFINISHED "(state = 'running' OR state = 'truncated' AND " HAS_ERRORS ")"

/* The launches are read once, however many there are. */
static const char GATHER[] =
    "CREATE TEMP TABLE groups AS "
    "SELECT kernel_id, kernel_name, skip_reason, count(*) AS launches, sum(instrumented) AS instrumented,"
    "  sum(duration_ns) AS duration_ns, sum(warp_instructions) AS warp_instructions, sum(records) AS records,"
    "  sum(NOT finished) AS unfinished, sum(end_ns IS NULL) AS untimed, sum(truncated) AS truncated, max(seq) AS "
    "last_seq,"
    "  min(iif(records > 0, id, NULL)) AS launch_with_records "
    "FROM launches WHERE session_id = ?1 GROUP BY kernel_id, skip_reason";

static const char HEADLINE[] =
    "SELECT 'gputrace:', iif(length(command) > 60, substr(command, 1, 57) || '...', command) || CASE"
    "  WHEN signal IS NOT NULL THEN ' was killed by signal ' || signal"
    "  WHEN exit_status IS NOT NULL THEN ' exited with status ' || exit_status"
    "  WHEN state = 'complete' OR state = 'truncated' AND NOT " HAS_ERRORS
    "    THEN ' was traced for ' || duration(end_ns - start_ns)"
    "  ELSE ' has no recorded end' END"
    "  || iif(exit_status IS NULL, '', ' after ' || duration(end_ns - start_ns)) "
    "FROM sessions WHERE id = ?1";

static const char MEASURES[] = "SELECT count(*), count(warp_instructions), count(records) FROM groups";

/* Its holes are for the columns that only some collectors fill. */
#define KERNELS_FORMAT                                                                                      \
    "SELECT " SHORT_KERNEL_NAME " AS KERNEL,"                                                               \
    "  number(sum(launches)) AS LAUNCHES, duration(sum(duration_ns)) AS \"GPU TIME\" %s %s %s FROM groups " \
    "GROUP BY kernel_id ORDER BY sum(duration_ns) DESC, sum(warp_instructions) DESC, kernel_name LIMIT " TOP_KERNELS

/* Each of these facts gives any number of lines, as a label and a text. */
static const char *const TIMELINE_FACTS[] = {
    "SELECT iif(kind = 'memset', 'Memsets', 'Copies'), number(count(*)) || ', of ' || size(total(size))"
    "  || iif(count(duration_ns), ' in ' || duration(total(duration_ns)), '') "
    "FROM copies WHERE session_id = ?1 GROUP BY 1 ORDER BY 1",

    "SELECT 'Memory', counted(n, 'allocation', 'allocations') || ', of ' || size(bytes) || ' in all' "
    "FROM (SELECT count(*) AS n, total(size) AS bytes FROM allocations WHERE session_id = ?1) WHERE n > 0",

    "SELECT 'Ranges', number(n) FROM (SELECT count(*) AS n FROM ranges WHERE session_id = ?1) WHERE n > 0",
};

static const char *const FACTS[] = {
    "SELECT 'Traced', counted(sum(launches), 'launch', 'launches') || ' of '"
    "  || counted(count(DISTINCT kernel_id), 'kernel', 'kernels')"
    "  || iif(count(DISTINCT kernel_id) > " TOP_KERNELS ", ' (the top " TOP_KERNELS " are above)', '')"
    "  || CASE WHEN collect != 'timeline' THEN ', ' || number(sum(instrumented)) || ' instrumented for '"
    "            || replace(replace(collect, 'timeline,', ''), ',', ', ')"
    "          WHEN sum(instrumented) OR count(skip_reason) THEN ', ' || number(sum(instrumented)) || ' instrumented'"
    "          ELSE ', for the timeline alone' END"
    "  || iif(selection = '', '', ' with ' || selection) "
    "FROM groups, sessions WHERE id = ?1",

    "SELECT 'Records', number(record_count) || ', stored in ' || size(stored_bytes) "
    "FROM sessions WHERE id = ?1 AND record_count > 0",

    "SELECT 'Skipped', counted(sum(launches), 'launch', 'launches') || ' of '"
    "  || counted(count(DISTINCT kernel_id), 'kernel', 'kernels') || ': ' || skip_reason "
    "FROM groups WHERE skip_reason IS NOT NULL GROUP BY skip_reason ORDER BY sum(launches) DESC, skip_reason",

    "SELECT 'Skipped', 'nothing' WHERE NOT EXISTS (SELECT 1 FROM groups WHERE skip_reason IS NOT NULL)",

    "SELECT 'Unmatched', 'no launch matches ' || selection || ', so none was instrumented'"
    "  || iif(instr(selection, '--kernel '), '; the view kernels has the full names', '')"
    "  || iif(instr(selection, '--seq '), '; the launches are numbered 0 to ' || last_seq, '') "
    "FROM sessions, (SELECT max(last_seq) AS last_seq, min(skip_reason IS 'not_selected') AS is_none FROM groups) "
    "WHERE id = ?1 AND is_none AND selection != ''",

    /* A fault or a kill hides which of the launches in flight had ended, so the oldest few are named. */
    "WITH open AS (SELECT process_id, seq, id, kernel_name FROM launches"
    "    WHERE session_id = ?1 AND end_ns IS NULL AND EXISTS (SELECT 1 FROM groups WHERE untimed > 0)),"
    "  names AS (SELECT kernel_name, min(id) AS id, count(*) AS n, row_number() OVER (ORDER BY min(seq)) AS place"
    "    FROM open GROUP BY kernel_name)"
    "SELECT 'Running', iif(sum(n) > 1, 'one of ' || number(sum(n)) || ' launches that were not seen to end: ', '')"
    "  || group_concat(iif(place <= " MOST_RUNNING
    ", substr(kernel_name, 1, 100) || ' (launch ' || id || ')', NULL), ', ')"
    "  || iif(count(*) > " MOST_RUNNING ", ' and later ones', '')"
    "  || iif(" IS_CUT_SHORT ", '; or a later launch that was never stored', '') "
    "FROM (SELECT *, 0 AS whole FROM names ORDER BY place) GROUP BY whole", /* A bare HAVING needs SQLite 3.39. */

    FINDING_WARPS,

    "SELECT 'Capped', 'the session reached its size cap, so the records of ' || counted(n, 'launch', 'launches')"
    "  || ' are cut short or missing. Raise it with --max-size, or select less with --kernel, --launches or --blocks' "
    "FROM (SELECT sum(truncated) AS n FROM groups) WHERE n > 0",

    "SELECT 'Lost', ifnull(group_concat(loss, '; '), 'nothing') FROM ("
    "  SELECT counted(lost_record_count, 'record', 'records') AS loss"
    "    FROM sessions WHERE id = ?1 AND lost_record_count > 0"
    "  UNION ALL SELECT 'the records past the size cap' WHERE EXISTS (SELECT 1 FROM groups WHERE truncated > 0)"
    "  UNION ALL SELECT 'the results of ' || counted(n, 'launch', 'launches')"
    "    FROM (SELECT sum(unfinished) AS n FROM groups) WHERE n > 0"
    "  UNION ALL SELECT 'whatever was not yet stored when the trace was cut short' FROM sessions WHERE id = ?1"
    "    AND (" IS_UNFINISHED " OR " IS_CUT_SHORT ")"
    "  UNION ALL SELECT 'see the errors below' WHERE " HAS_ERRORS ")",
};

static const char WHY_EMPTY[] =
    "WITH line (words) AS (SELECT ' ' || replace(replace(command, '/', ' '), '''', ' ') || ' '"
    "  FROM sessions WHERE id = ?1)"
    "SELECT 'Empty', 'no kernel launch was traced, because ' || coalesce("
    "  (SELECT 'CUPTI, the library through which gputrace sees launches, could not be used'"
    "    FROM diagnostics WHERE session_id = ?1 AND cause = 'no_cupti'),"
    "  (SELECT message FROM diagnostics WHERE session_id = ?1 AND cause = 'no_gpu'),"
    "  (SELECT 'the NVIDIA driver could not be used' FROM diagnostics WHERE session_id = ?1 AND cause = 'no_driver'),"
    "  (SELECT 'of the errors below' FROM diagnostics WHERE session_id = ?1 AND severity = 'error'),"
    "  (SELECT 'the trace was cut short' FROM sessions WHERE id = ?1 AND state IN ('running', 'truncated')),"
    "  (SELECT 'the program launched none meanwhile' FROM sessions WHERE id = ?1 AND state = 'complete'"
    "    AND exit_status IS NULL),"
    "  (SELECT 'the program launched none, or the profiler in its command line took the place of gputrace'"
    "    FROM line, (VALUES ('nsys'), ('ncu'), ('compute-sanitizer')) WHERE instr(words, ' ' || column1 || ' ')),"
    "  (SELECT 'the program used CUDA but launched no kernel' FROM processes WHERE session_id = ?1),"
    "  (SELECT 'the program never used CUDA, or ' || column1 || ' started it where gputrace cannot follow;'"
    "      || ' put gputrace run directly before the program'"
    "    FROM line, (VALUES ('sudo'), ('ssh'), ('docker'), ('podman'), ('srun'), ('sbatch'), ('env -i'))"
    "    WHERE instr(words, ' ' || column1 || ' ')),"
    "  'the program never used CUDA')";

static const char DIAGNOSTICS[] =
    "WITH causes AS ("
    "  SELECT severity, cause, min(message) AS message, count(DISTINCT message) - 1 AS others, total(count) AS count,"
    "    row_number() OVER (ORDER BY severity, total(count) DESC, cause) AS place"
    "  FROM diagnostics WHERE session_id = ?1 AND (severity != 'info' OR cause = 'no_cupti') AND cause != 'size_cap'"
    "  GROUP BY severity, cause)"
    "SELECT iif(severity = 'error', 'Error', 'Warning'),"
    "  cause || iif(count > 1, ' (' || number(count) || ')', '') || ': ' || message"
    "  || iif(others, ' (and ' || counted(others, 'other message', 'other messages') || ')', ''), place "
    "FROM causes WHERE place <= " MOST_DIAGNOSTICS " "
    "UNION ALL SELECT '', 'and more, in the table diagnostics', place FROM causes WHERE place = " MOST_DIAGNOSTICS
    " + 1 ORDER BY place";

/* A query for the first table that the session has rows in, of those that no summary can hold. */
static const char STREAM_QUERY[] =
    "SELECT 'SELECT * FROM ' || column2 || ' WHERE launch_id = ' || launch_id || ' LIMIT 10' "
    "FROM (VALUES (1, 'accesses'), (2, 'instruction_trace'), (3, 'register_values')), stored_chunks "
    "WHERE kind = column1 AND launch_id = (SELECT min(launch_with_records) FROM groups) ORDER BY column1 LIMIT 1";

static const char WARPS_QUERY[] = "SELECT 'SELECT * FROM warps ORDER BY end_ns - start_ns DESC LIMIT 10' "
                                  "FROM sessions WHERE id = ?1 AND instr(collect, 'warps')";

static const char STATE[] = "SELECT 'State', state FROM sessions WHERE id = ?1 AND state != 'complete'";

struct summary {
    FILE *out;
    sqlite3 *db;
    int64_t session_id;
    bool has_launches, has_counts, has_records;
    const char *query; /* For the rest of a finding that was printed, or NULL. */
    int error;         /* Once there is one, nothing more is read. */
    struct failure *why;
};

static void check(struct summary *summary, int result)
{
    if (!summary->error && result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE)
        summary->error = database_explain_error(summary->db, "read", summary->why);
}

static sqlite3_stmt *prepare(struct summary *summary, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    if (!summary->error)
        check(summary, sqlite3_prepare_v2(summary->db, sql, -1, &statement, NULL));
    if (statement && sqlite3_bind_parameter_count(statement))
        sqlite3_bind_int64(statement, 1, summary->session_id);
    return statement;
}

static bool step(struct summary *summary, sqlite3_stmt *statement)
{
    int result = statement ? sqlite3_step(statement) : SQLITE_DONE;
    check(summary, result);
    return result == SQLITE_ROW;
}

static void print_fact(const struct summary *summary, const char *label, const char *text)
{
    fprintf(summary->out, "%-9s ", label);
    cli_write_text(summary->out, text ?: "");
    fputc('\n', summary->out);
}

/* Returns whether there were any. */
static bool print_facts(struct summary *summary, const char *sql)
{
    AUTO(sqlite3_finalize) sqlite3_stmt *statement = prepare(summary, sql);
    bool has_any = false;
    for (; step(summary, statement); has_any = true)
        print_fact(summary, (const char *)sqlite3_column_text(statement, 0),
                   (const char *)sqlite3_column_text(statement, 1));
    return has_any;
}

/* The last finding that has lines is the one whose query is suggested. */
static void print_findings(struct summary *summary)
{
    static const char *const FINDINGS[][2] = {
        { FINDING_EXCESS, "SELECT * FROM memory_sites ORDER BY ifnull(sectors - ideal_sectors, "
                          "wavefronts - ideal_wavefronts) DESC LIMIT 10" },
        { FINDING_COUNTERS, "SELECT name, position, sum(value) FROM probe_counters GROUP BY 1, 2" },
        { FINDING_EVENTS, "SELECT * FROM probe_events LIMIT 100" },
    };
    for (size_t i = 0; i < LENGTH_OF(FINDINGS); i++) {
        if (print_facts(summary, FINDINGS[i][0]))
            summary->query = FINDINGS[i][1];
    }
    if (summary->query)
        fputc('\n', summary->out);
}

static void gather(struct summary *summary)
{
    check(summary, units_register(summary->db));
    check(summary, sqlite3_exec(summary->db, "PRAGMA temp_store = MEMORY", NULL, NULL, NULL));
    AUTO(sqlite3_finalize) sqlite3_stmt *groups = prepare(summary, GATHER);
    step(summary, groups);
    AUTO(sqlite3_finalize) sqlite3_stmt *measures = prepare(summary, MEASURES);
    if (!step(summary, measures))
        return;
    summary->has_launches = sqlite3_column_int64(measures, 0);
    summary->has_counts = sqlite3_column_int64(measures, 1);
    summary->has_records = sqlite3_column_int64(measures, 2);
}

static void print_kernels(struct summary *summary)
{
    AUTO(free)
    char *sql =
        cli_format(KERNELS_FORMAT,
                   summary->has_counts || summary->has_records ? ", number(sum(instrumented)) AS INSTRUMENTED" : "",
                   summary->has_counts ? ", number(sum(warp_instructions)) AS \"WARP INSTRUCTIONS\"" : "",
                   summary->has_records ? ", number(sum(records)) AS RECORDS" : "");
    AUTO(sqlite3_finalize) sqlite3_stmt *statement = prepare(summary, sql);
    fputc('\n', summary->out);
    if (statement)
        check(summary, rows_print(summary->out, statement, ROWS_TABLE));
    fputc('\n', summary->out);
}

/* Returns NULL if there is no row. */
static char *read_text(struct summary *summary, const char *sql)
{
    AUTO(sqlite3_finalize) sqlite3_stmt *statement = prepare(summary, sql);
    return step(summary, statement) ? cli_format("%s", sqlite3_column_text(statement, 0)) : NULL;
}

static char *suggest_sql(struct summary *summary)
{
    char *sql = summary->query ? cli_format("%s", summary->query)
                               : read_text(summary, STREAM_QUERY) ?: read_text(summary, WARPS_QUERY);
    if (sql)
        return sql;
    return cli_format("%s", summary->has_counts
                                ? "SELECT opcode, sum(warp_count) FROM opcode_counts GROUP BY 1 ORDER BY 2 DESC"
                                : "SELECT seq, kernel_name, duration_ns FROM launches ORDER BY 3 DESC LIMIT 10");
}

/* It names this program as the user did, for it may not be in their PATH. */
static void print_next_command(struct summary *summary, const char *location_options)
{
    AUTO(free) char *sql = suggest_sql(summary);
    AUTO(free) char *program = cli_allocated(shell_join((const char *[]){ program_invocation_name, NULL }));
    AUTO(free)
    char *command =
        cli_format("%s query%s --session %" PRId64 " '%s'", program, location_options, summary->session_id, sql);
    print_fact(summary, "Next", command);
}

int summary_print(FILE *out, sqlite3 *db, int64_t session_id, const char *location_options, struct failure *why)
{
    struct summary summary = { .out = out, .db = db, .session_id = session_id, .why = why };
    gather(&summary);
    print_facts(&summary, HEADLINE);
    if (summary.has_launches) {
        print_kernels(&summary);
        print_findings(&summary);
    }
    for (size_t i = 0; i < LENGTH_OF(TIMELINE_FACTS); i++)
        print_facts(&summary, TIMELINE_FACTS[i]);
    for (size_t i = 0; summary.has_launches && i < LENGTH_OF(FACTS); i++)
        print_facts(&summary, FACTS[i]);
    if (!summary.has_launches)
        print_facts(&summary, WHY_EMPTY);
    print_facts(&summary, DIAGNOSTICS);
    print_facts(&summary, STATE);
    if (!location_options)
        return summary.error;
    AUTO(free) char *place = cli_format("%s, session %" PRId64, sqlite3_db_filename(db, "main"), session_id);
    print_fact(&summary, "Database", place);
    if (summary.has_launches)
        print_next_command(&summary, location_options);
    return summary.error;
}
