/* Numbers a process's launches as the tool does, and decides which were wanted and which of those are whole. */
#include "client/nvbit/launches.h"

#include <errno.h>
#include <inttypes.h>

#include "client/cli.h"
#include "client/nvbit/counts.h"
#include "common/macros.h"

static const char PROCESSES[] = "SELECT id FROM processes WHERE session_id = ? ORDER BY rank, id";

/* Its holes are for the unit of counts. ?3 tells whether the tool reads counts, or records. */
#define LAUNCHES_FORMAT                                                                                         \
    "SELECT l.id, seq, l.kernel_id, device_id, stream, shared_bytes, graph_id, graph_launch,"                   \
    "  ifnull(first_pc, 0), ifnull(end_pc, 4294967295), %1$s_instructions, skip_reason IS 'not_selected', CASE" \
    "  WHEN skip_reason NOT NULL THEN 'skipped as ' || skip_reason"                                             \
    "  WHEN NOT instrumented THEN 'not instrumented'"                                                           \
    "  WHEN NOT finished THEN 'not seen to finish'"                                                             \
    "  WHEN ?3 THEN iif(%1$s_instructions IS NULL, 'with lost counts', NULL)"                                   \
    "  WHEN truncated THEN 'cut short by --max-size'"                                                           \
    "  WHEN records_lost > 0 THEN 'with lost records' END,"                                                     \
    "  grid_x, grid_y, grid_z, block_x, block_y, block_z "                                                      \
    "FROM stored_launches AS l LEFT JOIN stored_layouts AS y ON y.id = l.layout_id "                            \
    "WHERE session_id = ?1 AND process_id = ?2 ORDER BY seq"

enum {
    COLUMN_ID,
    COLUMN_SEQ,
    COLUMN_KERNEL_ID,
    COLUMN_DEVICE_ID,
    COLUMN_STREAM,
    COLUMN_SHARED_BYTES,
    COLUMN_GRAPH_ID,
    COLUMN_GRAPH_LAUNCH,
    COLUMN_FIRST_PC,
    COLUMN_END_PC,
    COLUMN_TOTAL,
    COLUMN_IS_LEFT_OUT,
    COLUMN_FLAW,
    COLUMN_GRID,
    COLUMN_BLOCK = COLUMN_GRID + 3,
};

static struct nvbit_launch launch_read(const struct nvbit_job *job, sqlite3_stmt *row)
{
    struct nvbit_launch launch = {
        .id = sqlite3_column_int64(row, COLUMN_ID),
        .number = sqlite3_column_int64(row, COLUMN_SEQ),
        .kernel = nvbit_kernels_find(&job->kernels, sqlite3_column_int64(row, COLUMN_KERNEL_ID)),
        .device_id = sqlite3_column_int64(row, COLUMN_DEVICE_ID),
        .stream = sqlite3_column_int64(row, COLUMN_STREAM),
        .shared_bytes = sqlite3_column_int64(row, COLUMN_SHARED_BYTES),
        .replay = { .is_set = sqlite3_column_type(row, COLUMN_GRAPH_ID) != SQLITE_NULL,
                    .graph_id = sqlite3_column_int64(row, COLUMN_GRAPH_ID),
                    .number = sqlite3_column_int64(row, COLUMN_GRAPH_LAUNCH) },
        .measured_pcs = { true, sqlite3_column_int64(row, COLUMN_FIRST_PC), sqlite3_column_int64(row, COLUMN_END_PC) },
        .has_total = sqlite3_column_type(row, COLUMN_TOTAL) != SQLITE_NULL,
        .total = sqlite3_column_int64(row, COLUMN_TOTAL),
    };
    for (int axis = 0; axis < 3; axis++) {
        launch.grid[axis] = sqlite3_column_int64(row, COLUMN_GRID + axis);
        launch.block[axis] = sqlite3_column_int64(row, COLUMN_BLOCK + axis);
    }
    return launch;
}

static int meet_kernel(struct nvbit_job *job, const struct nvbit_launch *launch)
{
    struct nvbit_kernel *kernel = launch->kernel;
    if (kernel->use.is_seen)
        return 0;
    kernel->use = (struct nvbit_kernel_use){ .is_seen = true, .number = job->process.kernel_count };
    job->numbered_kernels[job->process.kernel_count++] = kernel;
    bool is_listed = job->settings.values[NVBIT_TOOL_VERBOSE] && kernel->sass.count;
    return is_listed ? job->settings.tool->list_code(job, launch) : 0;
}

static bool lacks_instructions(const struct nvbit_job *job, const struct nvbit_launch *launch)
{
    uint64_t end = MIN(job->pcs.end, launch->kernel->size_bytes);
    return job->pcs.first < end && (job->pcs.first < launch->measured_pcs.first || launch->measured_pcs.end < end);
}

static void judge(const struct nvbit_job *job, struct nvbit_launch *launch, sqlite3_stmt *row, struct export_gaps *gaps)
{
    const struct nvbit_settings *settings = &job->settings;
    if (nvbit_settings_want_nothing(settings) || !interval_holds(nvbit_settings_numbers(settings), launch->number))
        return;
    launch->is_selected = !sqlite3_column_int(row, COLUMN_IS_LEFT_OUT);
    if (!launch->is_selected && !settings->values[NVBIT_ACTIVE_FROM_START])
        return;
    const char *flaw = (const char *)sqlite3_column_text(row, COLUMN_FLAW);
    if (flaw || lacks_instructions(job, launch))
        export_gaps_add_launch(gaps, flaw ?: "traced only in part, with --pc");
}

static int print_launch(struct nvbit_job *job, sqlite3_stmt *row, struct export_gaps *gaps)
{
    const struct nvbit_tool *tool = job->settings.tool;
    struct nvbit_launch launch = launch_read(job, row);
    if (!launch.kernel)
        return FAIL(job->why, -EBADMSG, "the kernel of launch %" PRId64 " is missing; trace the program again",
                    launch.id);
    if (tool->await_launch)
        tool->await_launch(job, launch.replay);
    int err = meet_kernel(job, &launch);
    if (tool->numbers_kernels)
        launch.number = launch.kernel->use.number;
    judge(job, &launch, row, gaps);
    return err ?: tool->print_launch(job, &launch);
}

static int print_process(struct nvbit_job *job, sqlite3_stmt *launches, struct export_gaps *gaps)
{
    for (size_t i = 0; i < job->process.kernel_count; i++)
        job->numbered_kernels[i]->use.is_seen = false;
    job->process = (struct nvbit_process){ 0 };
    nvbit_settings_print(&job->settings, job->out);
    while (!ferror(job->out) && sqlite3_step(launches) == SQLITE_ROW) {
        int err = print_launch(job, launches, gaps);
        if (err)
            return err;
    }
    if (sqlite3_reset(launches))
        return database_explain_error(job->db, "read", job->why);
    if (job->settings.tool->end_process)
        job->settings.tool->end_process(job);
    return 0;
}

int nvbit_print_processes(struct nvbit_job *job, struct export_gaps *gaps)
{
    AUTO(free) char *sql = cli_format(LAUNCHES_FORMAT, nvbit_count_unit(&job->settings));
    AUTO(sqlite3_finalize) sqlite3_stmt *processes = NULL;
    AUTO(sqlite3_finalize) sqlite3_stmt *launches = NULL;
    if (sqlite3_prepare_v2(job->db, PROCESSES, -1, &processes, NULL) ||
        sqlite3_prepare_v2(job->db, sql, -1, &launches, NULL))
        return database_explain_error(job->db, "read", job->why);
    sqlite3_bind_int64(processes, 1, job->session_id);
    sqlite3_bind_int64(launches, 1, job->session_id);
    sqlite3_bind_int(launches, 3, job->settings.tool->collector == COLLECT_COUNTS);
    while (sqlite3_step(processes) == SQLITE_ROW) {
        sqlite3_bind_int64(launches, 2, sqlite3_column_int64(processes, 0));
        int err = print_process(job, launches, gaps);
        if (err)
            return err;
    }
    return sqlite3_reset(processes) ? database_explain_error(job->db, "read", job->why) : 0;
}
