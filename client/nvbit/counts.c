/* Sums a launch's counts over the instructions that a tool measures. */
#include "client/nvbit/counts.h"

#include <inttypes.h>

#include "client/cli.h"

const char *nvbit_count_unit(const struct nvbit_settings *settings)
{
    if (settings->values[NVBIT_EXCLUDE_PRED_OFF])
        return settings->values[NVBIT_COUNT_WARP_LEVEL] ? "enabled_warp" : "enabled_thread";
    return settings->values[NVBIT_COUNT_WARP_LEVEL] ? "warp" : "thread";
}

static int select_counts(struct nvbit_job *job, int64_t launch_id)
{
    if (job->launch_rows)
        return sqlite3_bind_int64(job->launch_rows, 1, launch_id);
    AUTO(free)
    char *sql =
        cli_format("SELECT pc, %s_count FROM launch_counts WHERE launch_id = ?", nvbit_count_unit(&job->settings));
    return sqlite3_prepare_v2(job->db, sql, -1, &job->launch_rows, NULL)
               ?: sqlite3_bind_int64(job->launch_rows, 1, launch_id);
}

int nvbit_count_launch(struct nvbit_job *job, const struct nvbit_launch *launch, uint64_t *sum,
                       uint64_t *by_instruction)
{
    *sum = 0;
    if (!launch->is_selected)
        return 0;
    if (!by_instruction && job->pcs.first <= launch->measured_pcs.first && launch->measured_pcs.end <= job->pcs.end) {
        *sum = launch->total;
        return 0;
    }
    if (select_counts(job, launch->id))
        return database_explain_error(job->db, "read", job->why);
    while (sqlite3_step(job->launch_rows) == SQLITE_ROW) {
        uint64_t pc = sqlite3_column_int64(job->launch_rows, 0), count = sqlite3_column_int64(job->launch_rows, 1);
        if (!interval_holds(job->pcs, pc))
            continue;
        *sum += count;
        if (by_instruction && nvbit_kernel_line(launch->kernel, pc))
            by_instruction[pc / DISASSEMBLY_INSTRUCTION_BYTES] = count;
    }
    return sqlite3_reset(job->launch_rows) ? database_explain_error(job->db, "read", job->why) : 0;
}

void nvbit_count_print(struct nvbit_job *job, uint64_t number, const char *name, uint64_t blocks, uint64_t count)
{
    job->process.total += count;
    fprintf(job->out,
            "kernel %" PRIu64 " - %s - #thread-blocks %" PRIu64 ",  kernel instructions %" PRIu64
            ", total instructions %" PRIu64 "\n",
            number, name, blocks, count, job->process.total);
}
