/* A launch's row, and the check that each of its records is either stored or counted as lost. */
#include "daemon/ingest/launches.h"

#include <inttypes.h>

#include "daemon/ingest/kernels.h"
#include "daemon/ingest/totals.h"

/* One that has been announced and has not finished. Only such a launch takes chunks. */
struct open_launch {
    struct id_entry entry;
    int64_t id;
    uint64_t records;
};

/* What the daemon adds to a Launch message to make its row. */
struct launch_row {
    int64_t id; /* 0 until it is in the database. */
    int64_t device_id;
    const struct known_kernel *kernel;
    bool is_counted;
    struct block_count instructions;
    uint64_t records;
    /* Produced, less stored, less reported lost: 0 when all is well. */
    __int128 records_missing;
};

static int resolve_ids(struct store *store, const struct stored_process *process, const Wire__Launch *launch,
                       struct launch_row *row)
{
    row->kernel = id_map_find(&process->kernels, launch->kernel_id);
    if (!row->kernel)
        return STORE_REFUSE(store, "launch %" PRIu64 " names kernel %u, which was not sent", launch->seq,
                            launch->kernel_id);
    if (!launch->has_device_id)
        return 0;
    const struct known_device *device = id_map_find(&process->devices, launch->device_id);
    if (!device)
        return STORE_REFUSE(store, "launch %" PRIu64 " names device %u, which was not sent", launch->seq,
                            launch->device_id);
    row->device_id = device->id;
    return 0;
}

static int measure_finished(struct store *store, const Wire__Launch *launch, struct launch_row *row)
{
    if (launch->has_records_produced)
        row->records_missing = (__int128)launch->records_produced - row->records - launch->records_lost;
    row->is_counted = launch->has_counts;
    if (!row->is_counted)
        return 0;
    if (!row->kernel->totals)
        return STORE_REFUSE(store, "launch %" PRIu64 " has counts, but its kernel has no counting blocks", launch->seq);
    return totals_decode(store, row->kernel->totals, (struct bytes){ launch->counts.data, launch->counts.len },
                         &row->instructions);
}

static uint64_t records_lost(const Wire__Launch *launch, const struct launch_row *row)
{
    return launch->finished ? launch->records_lost + (uint64_t)MAX(row->records_missing, 0) : 0;
}

#define INTO_LAUNCHES                                                                                              \
    "INTO stored_launches (id, session_id, process_id, seq, finished, device_id, stream, graph_id, kernel_id, "    \
    "grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, queued_ns, start_ns, end_ns, instrumented, " \
    "skip_reason, records, records_lost, warp_instructions, thread_instructions, graph_launch, graph_node, "       \
    "range_seq) "                                                                                                  \
    "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"

/* Leaves the row's id 0 if the process already has a finished launch with that seq. */
static int write_row(struct store *store, const struct stored_process *process, const Wire__Launch *launch,
                     struct launch_row *row)
{
    const char *sql = row->id ? "REPLACE " INTO_LAUNCHES : "INSERT " INTO_LAUNCHES " ON CONFLICT DO NOTHING";
    bool is_streamed = launch->finished && (launch->has_records_produced || launch->has_records_lost);
    return STORE_RUN(
        store, &row->id, sql, sql_id(row->id), sql_int(process->session->id), sql_int(process->id),
        sql_int(launch->seq), sql_int(launch->finished != 0), sql_id(row->device_id), SQL_FIELD(launch, stream),
        SQL_FIELD(launch, graph_id), sql_int(row->kernel->id), sql_int(launch->grid_x), sql_int(launch->grid_y),
        sql_int(launch->grid_z), sql_int(launch->block_x), sql_int(launch->block_y), sql_int(launch->block_z),
        SQL_FIELD(launch, shared_bytes), SQL_FIELD(launch, queued_ns), SQL_FIELD(launch, start_ns),
        SQL_FIELD(launch, end_ns), sql_int(launch->instrumented != 0), sql_text(launch->skip_reason),
        sql_optional(is_streamed || row->records, row->records), sql_optional(is_streamed, records_lost(launch, row)),
        sql_optional(row->is_counted, row->instructions.warps),
        sql_optional(row->is_counted, row->instructions.threads), SQL_FIELD(launch, graph_launch),
        SQL_FIELD(launch, graph_node), SQL_FIELD(launch, range_id));
}

static int write_counts(struct store *store, struct stored_process *process, const Wire__Launch *launch,
                        const struct launch_row *row)
{
    struct totals *totals = row->kernel->totals;
    totals_add_decoded(process, totals, row->instructions);
    process->session->tally.stored_bytes += launch->counts.len;
    return STORE_RUN(store, NULL, "INSERT INTO stored_launch_counts (launch_id, layout_id, counts) VALUES (?, ?, ?)",
                     sql_int(row->id), sql_int(totals->entry.key), sql_blob(launch->counts.data, launch->counts.len));
}

static int diagnose_records(struct store *store, const struct stored_process *process, const struct launch_row *row)
{
    struct diagnostic diagnostic =
        row->records_missing > 0
            ? diagnostic_error("records_missing", (uint64_t)row->records_missing,
                               "the launch produced records that neither arrived nor were reported lost")
            : diagnostic_error("records_surplus", (uint64_t)-row->records_missing,
                               "more records arrived or were reported lost than the launch produced");
    diagnostic.launch_id = row->id;
    return processes_diagnose(store, process, diagnostic);
}

static int remember_open(struct store *store, struct stored_process *process, uint64_t seq, int64_t id)
{
    struct open_launch *open = id_map_get(&process->open_launches, seq, sizeof *open);
    if (!open)
        return STORE_OUT_OF_MEMORY(store);
    open->id = id;
    return 0;
}

static int write_launch(struct store *store, struct stored_process *process, const Wire__Launch *launch,
                        struct launch_row *row)
{
    bool is_new = row->id == 0;
    int err = write_row(store, process, launch, row);
    if (err)
        return err;
    if (!row->id)
        return STORE_REFUSE(store, "launch %" PRIu64 " was sent again after it had finished", launch->seq);
    process->session->tally.launches += is_new;
    process->session->tally.records_lost += records_lost(launch, row);
    if (row->is_counted)
        err = write_counts(store, process, launch, row);
    if (!err && row->records_missing)
        err = diagnose_records(store, process, row);
    return err;
}

static int add_launch(struct store *store, struct stored_process *process, const Wire__Launch *launch)
{
    if (!launch->finished && id_map_count(&process->open_launches) >= PROCESS_MAX_ENTRIES)
        return STORE_REFUSE(store, "a process may have at most %d unfinished launches", PROCESS_MAX_ENTRIES);
    struct open_launch *open = id_map_find(&process->open_launches, launch->seq);
    struct launch_row row = { .id = open ? open->id : 0, .records = open ? open->records : 0 };
    int err = resolve_ids(store, process, launch, &row);
    if (!err && launch->finished)
        err = measure_finished(store, launch, &row);
    if (!err)
        err = write_launch(store, process, launch, &row);
    if (!err && !launch->finished)
        return remember_open(store, process, launch->seq, row.id);
    if (!err && open)
        id_map_remove(&process->open_launches, open);
    return err;
}

int launches_add(struct store *store, struct stored_process *process, const Wire__LaunchBatch *batch)
{
    int err = 0;
    for (size_t i = 0; i < batch->n_launches && !err; i++)
        err = add_launch(store, process, batch->launches[i]);
    return err;
}

/* Not by decoding it: this one thread would then limit the rate of all clients together. */
static int check_chunk_data(struct store *store, const Wire__Chunk *chunk)
{
    store->codec = store->codec ?: access_codec_new();
    struct bytes data = { chunk->data.data, chunk->data.len };
    int err = store->codec ? access_chunk_check(store->codec, data, chunk->record_count) : -ENOMEM;
    if (err == -ENOMEM)
        return STORE_OUT_OF_MEMORY(store);
    if (err)
        return STORE_REFUSE(store, "a chunk of launch %" PRIu64 " is damaged: it does not hold its %u records",
                            chunk->launch_seq, chunk->record_count);
    return 0;
}

int launches_add_chunk(struct store *store, struct stored_process *process, const Wire__Chunk *chunk)
{
    struct open_launch *open = id_map_find(&process->open_launches, chunk->launch_seq);
    if (!open)
        return STORE_REFUSE(store, "a chunk names launch %" PRIu64 ", which was not announced or has finished",
                            chunk->launch_seq);
    int err = check_chunk_data(store, chunk);
    if (err)
        return err;
    open->records += chunk->record_count;
    process->session->tally.records += chunk->record_count;
    process->session->tally.stored_bytes += chunk->data.len;
    err = STORE_RUN(store, NULL, "INSERT INTO stored_chunks (launch_id, kind, record_count, data) VALUES (?, ?, ?, ?)",
                    sql_int(open->id), sql_int(chunk->kind), sql_int(chunk->record_count),
                    sql_blob(chunk->data.data, chunk->data.len));
    if (err)
        return err;
    /* Kept current, because a launch that hangs or faults never finishes. */
    return STORE_RUN(store, NULL, "UPDATE stored_launches SET records = ? WHERE id = ?", sql_int(open->records),
                     sql_int(open->id));
}
