/* Reads a launch's chunks directly: the decoded tables would cost a row for each lane of each line. */
#include "client/nvbit/records.h"

#include <errno.h>
#include <inttypes.h>

#include "client/cli.h"

static const char CHUNKS[] =
    "SELECT data, record_count FROM stored_chunks WHERE launch_id = ? AND kind = ? ORDER BY id";

static int select_chunks(struct nvbit_job *job, int64_t launch_id, enum stream stream)
{
    job->codec = job->codec ?: cli_allocated(access_codec_new());
    int result = job->launch_rows ? SQLITE_OK : sqlite3_prepare_v2(job->db, CHUNKS, -1, &job->launch_rows, NULL);
    return result ?: sqlite3_bind_int64(job->launch_rows, 1, launch_id) ?: sqlite3_bind_int(job->launch_rows, 2, stream);
}

static int decode_chunk(struct nvbit_job *job, struct access_batch *batch)
{
    const uint8_t *data = sqlite3_column_blob(job->launch_rows, 0);
    int err = access_chunk_decode(job->codec, (struct bytes){ data, sqlite3_column_bytes(job->launch_rows, 0) }, batch);
    if (err == -ENOMEM)
        cli_allocated(NULL);
    return err ?: batch->count == sqlite3_column_int64(job->launch_rows, 1) ? 0 : -EBADMSG;
}

int nvbit_records_visit(struct nvbit_job *job, const struct nvbit_launch *launch, enum stream stream,
                        void (*visit)(void *state, const struct nvbit_record *record), void *state)
{
    if (select_chunks(job, launch->id, stream))
        return database_explain_error(job->db, "read", job->why);
    while (!ferror(job->out) && sqlite3_step(job->launch_rows) == SQLITE_ROW) {
        struct access_batch batch;
        int err = decode_chunk(job, &batch);
        for (uint32_t i = 0; !err && i < batch.count; i++) {
            const struct access *access = &batch.accesses[i];
            uint32_t pc = stream == STREAM_VALUES ? record_instruction_pc(access->pc) : access->pc;
            struct nvbit_record record = { &batch, access, nvbit_kernel_line(launch->kernel, pc) };
            if (!record.line)
                err = -EBADMSG;
            else
                visit(state, &record);
        }
        if (err)
            return FAIL(job->why, err, "the stored records of launch %" PRId64 " are damaged; trace the program again",
                        launch->id);
    }
    return sqlite3_reset(job->launch_rows) ? database_explain_error(job->db, "read", job->why) : 0;
}

void nvbit_print_shape(FILE *out, const struct nvbit_launch *launch)
{
    fprintf(out, "grid size %u,%u,%u - block size %u,%u,%u - nregs %u - shmem %u - cuda stream id %" PRIu64 "\n",
            launch->grid[0], launch->grid[1], launch->grid[2], launch->block[0], launch->block[1], launch->block[2],
            launch->kernel->registers, launch->shared_bytes, launch->stream);
}

char *nvbit_put_decimal(char *text, uint32_t number)
{
    char digits[sizeof "4294967295"], *end = digits + sizeof digits, *first = end;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    return mempcpy(text, first, end - first);
}

char *nvbit_put_warp(char *text, const struct nvbit_launch *launch, uint64_t warp_key)
{
    uint32_t block = warp_key >> 8, width = launch->grid[0] ?: 1, height = launch->grid[1] ?: 1;
    text = nvbit_put_decimal(stpcpy(text, "CTA "), block % width);
    text = nvbit_put_decimal(stpcpy(text, ","), block / width % height);
    text = nvbit_put_decimal(stpcpy(text, ","), block / width / height);
    text = nvbit_put_decimal(stpcpy(text, " - warp "), (uint8_t)warp_key);
    return stpcpy(text, " - ");
}
