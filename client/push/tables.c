/* Replaces a file's own ids with ones that are the same in every file: uuids, hashes and places within a session. */
#include "client/push/tables.h"

#include <xxhash.h>

#include "client/merge/progress.h"

#define OF_SESSION "s.session, s.day, s.revision, "
#define WHOSE "s.user, s.job_id, s.run_id, p.process, p.host, p.pid, p.rank, "
#define OF_PROCESS OF_SESSION WHOSE
#define OF_KERNEL "k.hash AS kernel_id, k.name AS kernel_name, "
#define SUM_IF_KNOWN(column) ", iif(count(" column ") = count(*), sum(" column "), NULL) AS " column

static const char LAUNCHES[] =
    "SELECT " OF_PROCESS OF_KERNEL "k.arch, k.registers, l.seq, d.name AS device_name, d.uuid AS device_uuid, stream,"
    "  graph_id, graph_launch, graph_node, r.name AS range_name, grid_x, grid_y, grid_z, block_x, block_y, block_z,"
    "  shared_bytes, queued_ns, l.start_ns, l.end_ns - l.start_ns AS duration_ns, finished, instrumented, skip_reason,"
    "  records, records_lost, truncated, warp_instructions, thread_instructions, enabled_warp_instructions,"
    "  enabled_thread_instructions "
    "FROM pushed AS s CROSS JOIN stored_launches AS l ON l.session_id = ?1 "
    "LEFT JOIN pushed_processes AS p ON p.id = l.process_id LEFT JOIN pushed_kernels AS k ON k.id = l.kernel_id "
    "LEFT JOIN stored_devices AS d ON d.id = l.device_id "
    "LEFT JOIN stored_ranges AS r ON (r.session_id, r.process_id, r.seq) = (?1, l.process_id, l.range_seq) "
    "WHERE s.id = ?1 ORDER BY l.process_id, l.seq";

/* A process that measured a kernel in two ways has two rows for an instruction, which become one. */
#define SUMS_OF(view)                                                                                             \
    " FROM pushed AS s CROSS JOIN " view " AS v ON v.session_id = ?1 "                                            \
    "LEFT JOIN pushed_processes AS p ON p.id = v.process_id LEFT JOIN pushed_kernels AS k ON k.id = v.kernel_id " \
    "WHERE s.id = ?1 "

/* clang-format off */
static const char INSTRUCTION_COUNTS[] =
    "SELECT " OF_PROCESS OF_KERNEL "pc, opcode, sum(launches) AS launches, sum(warp_count) AS warp_count,"
    "  sum(thread_count) AS thread_count" SUM_IF_KNOWN("enabled_warp_count") SUM_IF_KNOWN("enabled_thread_count")
    SUMS_OF("main.instruction_counts") "GROUP BY p.process, k.hash, pc ORDER BY p.process, k.hash, pc";

/* The file's own view lacks the lines that were only worked out for this command. */
static const char MEMORY_SITES[] =
    "SELECT s.session, s.day, s.lines_revision AS revision, " WHOSE OF_KERNEL
    "pc, opcode, file, line, space, kind, width, sum(launches) AS launches,"
    "  sum(requests) AS requests, sum(lanes) AS lanes" SUM_IF_KNOWN("bytes") SUM_IF_KNOWN("sectors")
    SUM_IF_KNOWN("ideal_sectors") SUM_IF_KNOWN("wavefronts") SUM_IF_KNOWN("ideal_wavefronts")
    SUMS_OF("memory_sites") "GROUP BY p.process, k.hash, pc, space, kind ORDER BY p.process, k.hash, pc, space, kind";
/* clang-format on */

static const char DIAGNOSTICS[] = "SELECT " OF_SESSION "severity, cause, message, sum(count) AS count "
                                  "FROM pushed AS s CROSS JOIN main.diagnostics ON session_id = ?1 WHERE s.id = ?1 "
                                  "GROUP BY severity, cause, message ORDER BY severity, cause, message";

/* The index gives the launches in order, and the decoder their accesses, so nothing is sorted. */
static const char ACCESSES[] =
    "SELECT " OF_SESSION
    "p.process, l.seq AS launch_seq, k.hash AS kernel_id, block, warp, a.seq, pc, mask, space, kind,"
    "  width, address, sm, time_ns, cluster_rank, multicast, descriptor, coordinates, im2col_offsets "
    "FROM pushed AS s CROSS JOIN stored_launches AS l ON l.session_id = ?1 "
    "LEFT JOIN pushed_processes AS p ON p.id = l.process_id LEFT JOIN pushed_kernels AS k ON k.id = l.kernel_id "
    "CROSS JOIN main.accesses AS a ON a.launch_id = l.id "
    "WHERE s.id = ?1 AND has_accesses ORDER BY l.process_id, l.seq";

static const char SESSIONS[] =
    "SELECT session, day, version, command, host, user, job_id, run_id, rank, collect, selection, start_ns, end_ns,"
    "  exit_status, signal, state, launch_count, record_count, lost_record_count, stored_bytes, has_accesses "
    "FROM pushed WHERE id = ?1";

const struct pushed_table PUSHED_TABLES[] = {
    [PUSHED_LAUNCHES] = { "stored_launches", LAUNCHES },
    [PUSHED_INSTRUCTION_COUNTS] = { "stored_instruction_counts", INSTRUCTION_COUNTS },
    [PUSHED_MEMORY_SITES] = { "stored_memory_sites", MEMORY_SITES },
    [PUSHED_DIAGNOSTICS] = { "stored_diagnostics", DIAGNOSTICS },
    [PUSHED_ACCESSES] = { "stored_accesses", ACCESSES },
    [PUSHED_SESSIONS] = { "stored_sessions", SESSIONS },
};

/* Grows with the session's revision, and then with its kernels that have lines. An ended session's starts at 2^60 too.
 */
#define LINES_REVISION "(min(revision, 1 << 44) << 16) + min(kernels_with_lines, 65535)"

static void hash_texts(sqlite3_context *context, int count, sqlite3_value **texts)
{
    uint64_t hash = 0;
    for (int i = 0; i < count; i++) {
        const unsigned char *text = sqlite3_value_text(texts[i]);
        hash = XXH64(text, (size_t)sqlite3_value_bytes(texts[i]), hash);
    }
    sqlite3_result_int64(context, (int64_t)hash);
}

int pushed_tables_create(sqlite3 *db)
{
    static const char TABLES[] =
        "CREATE TEMP TABLE pushed (id INTEGER PRIMARY KEY, session, day, revision, has_accesses, command, host, user,"
        "  job_id, run_id, rank, collect, selection, start_ns, end_ns, exit_status, signal, state, launch_count,"
        "  record_count, lost_record_count, stored_bytes, kernels_with_lines,"
        "  version AS (2 * revision + has_accesses), lines_revision AS (" LINES_REVISION "));"
        "CREATE TEMP TABLE pushed_processes (id INTEGER PRIMARY KEY, process, host, pid, rank);"
        "CREATE TEMP TABLE pushed_kernels (id INTEGER PRIMARY KEY, hash, name, arch, registers);"
        "CREATE TEMP TABLE lined_kernels (id INTEGER PRIMARY KEY)";
    return sqlite3_create_function(db, "hash_texts", -1, SQLITE_UTF8, NULL, hash_texts, NULL, NULL)
               ?: sqlite3_exec(db, TABLES, NULL, NULL, NULL);
}

int pushed_tables_select(sqlite3 *db, int64_t after_id, int count, bool with_accesses)
{
    /* `day` stays within what a Date holds. Chunks of kind 1 are accesses. */
    char *sql = sqlite3_mprintf(
        "DELETE FROM pushed; DELETE FROM pushed_processes; DELETE FROM pushed_kernels; DELETE FROM lined_kernels;"
        "INSERT INTO lined_kernels SELECT DISTINCT kernel_id FROM source_files;"
        "INSERT INTO pushed SELECT id, uuid, max(0, min(start_ns / 86400000000000, 49000)), " SESSION_PROGRESS ","
        "  CASE WHEN %d AND record_count THEN EXISTS (SELECT 1 FROM stored_launches AS l CROSS JOIN stored_chunks"
        "    ON launch_id = l.id WHERE session_id = s.id AND kind = 1) ELSE 0 END,"
        "  command, host, user, job_id, run_id, rank, collect, selection, start_ns, end_ns, exit_status, signal, state,"
        "  launch_count, record_count, lost_record_count, stored_bytes,"
        "  (SELECT count(DISTINCT kernel_id) FROM stored_totals WHERE session_id = s.id AND kernel_id IN lined_kernels)"
        "  FROM stored_sessions AS s WHERE id > %lld AND id IN (SELECT id FROM sessions) ORDER BY id LIMIT %d;"
        "INSERT INTO pushed_processes SELECT id, row_number() OVER (PARTITION BY session_id ORDER BY id) - 1,"
        "  host, pid, rank FROM stored_processes WHERE session_id IN (SELECT id FROM pushed);"
        "INSERT INTO pushed_kernels SELECT id, hash_texts(mangled_name, variant), name, arch, registers"
        "  FROM stored_kernels",
        with_accesses, (long long)after_id, count);
    int result = sql ? sqlite3_exec(db, sql, NULL, NULL, NULL) : SQLITE_NOMEM;
    sqlite3_free(sql);
    return result;
}
