/* Checks each chunk, and then keeps it as it is, turns it into rows, or counts it as lost. */
#include "daemon/ingest/chunks.h"

#include <inttypes.h>

#include "daemon/ingest/launches.h"
#include "daemon/ingest/warps.h"

static struct bytes chunk_data(const Wire__Chunk *chunk)
{
    return (struct bytes){ chunk->data.data, chunk->data.len };
}

static int explain_codec_error(struct store *store, const Wire__Chunk *chunk, int err)
{
    if (err == -ENOMEM)
        return STORE_OUT_OF_MEMORY(store);
    return STORE_REFUSE(store, "a chunk of launch %" PRIu64 " is damaged: it does not hold its %u records",
                        chunk->launch_seq, chunk->record_count);
}

/* Checked without decoding it: this one thread would then limit the rate of all clients together. */
static int store_whole(struct store *store, struct tally *tally, int64_t launch_id, const Wire__Chunk *chunk)
{
    int err = access_chunk_check(store->codec, chunk_data(chunk), chunk->record_count);
    if (err)
        return explain_codec_error(store, chunk, err);
    tally->stored_bytes += chunk->data.len;
    return STORE_RUN(store, NULL, "INSERT INTO stored_chunks (launch_id, kind, record_count, data) VALUES (?, ?, ?, ?)",
                     sql_int(launch_id), sql_int(chunk->kind), sql_int(chunk->record_count),
                     sql_bytes(chunk_data(chunk)));
}

static int store_warps(struct store *store, struct tally *tally, int64_t launch_id, const Wire__Chunk *chunk)
{
    struct access_batch batch = { 0 };
    int err = access_chunk_decode(store->codec, chunk_data(chunk), &batch);
    if (err || batch.count != chunk->record_count)
        return explain_codec_error(store, chunk, err);
    return warps_add(store, tally, launch_id, &batch);
}

static int keep(struct store *store, struct tally *tally, struct open_launch *launch, const Wire__Chunk *chunk)
{
    store->codec = store->codec ?: access_codec_new();
    if (!store->codec)
        return STORE_OUT_OF_MEMORY(store);
    int err = chunk->kind == WIRE__CHUNK__KIND__WARPS ? store_warps(store, tally, launch->id, chunk)
                                                      : store_whole(store, tally, launch->id, chunk);
    if (err)
        return err;
    launch->records += chunk->record_count;
    tally->records += chunk->record_count;
    return 0;
}

static int discard(struct store *store, struct stored_process *process, struct open_launch *launch, uint32_t count)
{
    launch->records_discarded += count;
    process->session->tally.records_lost += count;
    return count ? launches_note_truncated(store, process, launch) : 0;
}

int chunks_add(struct store *store, struct stored_process *process, const Wire__Chunk *chunk)
{
    struct stored_session *session = process->session;
    struct open_launch *launch = id_map_find(&process->open_launches, chunk->launch_seq);
    if (!launch)
        return STORE_REFUSE(store, "a chunk names launch %" PRIu64 ", which was not announced or has finished",
                            chunk->launch_seq);
    bool is_below_cap = session->tally.stored_bytes < session->max_bytes;
    session->is_at_quota |= is_below_cap && store->quota_level != QUOTA_AMPLE;
    int err = is_below_cap && !session->is_at_quota ? keep(store, &session->tally, launch, chunk)
                                                    : discard(store, process, launch, chunk->record_count);
    if (err)
        return err;
    /* Kept current, because a launch that hangs or faults never finishes. */
    return STORE_RUN(store, NULL,
                     "UPDATE stored_launches SET records = ?, records_lost = ?, truncated = ? WHERE id = ?",
                     sql_int(launch->records), sql_optional(launch->records_discarded, launch->records_discarded),
                     sql_int(launch->is_truncated), sql_int(launch->id));
}
