/* Keeps the latest positions of each launch that has not been seen to end. */
#include "daemon/ingest/positions.h"

#include <inttypes.h>

#include "daemon/ingest/launches.h"
#include "daemon/ingest/row_batch.h"

/* Yields 0 for a launch that has ended, whose positions may have been read just before it did. */
static int find_unended(struct store *store, struct stored_process *process, uint64_t seq, int64_t *id)
{
    struct open_launch *open = id_map_find(&process->open_launches, seq);
    if (open) {
        open->has_positions = true;
        *id = open->id;
        return 0;
    }
    int err = STORE_RUN(store, id,
                        "SELECT iif(end_ns IS NULL, id, -1) FROM stored_launches "
                        "WHERE session_id = ? AND process_id = ? AND seq = ?",
                        sql_int(process->session->id), sql_int(process->id), sql_int(seq));
    if (!err && *id == 0)
        return STORE_REFUSE(store, "positions name launch %" PRIu64 ", which was not sent", seq);
    *id = MAX(*id, 0);
    return err;
}

static int insert_positions(struct store *store, int64_t launch_id, const Wire__Positions *positions)
{
    ROW_BATCH(batch, store, "stored_positions (launch_id, block, warp, sm, pc, mask, time_ns)", "(?, ?, ?, ?, ?, ?, ?)",
              "");
    for (size_t i = 0; i < positions->n_positions; i++) {
        const Wire__Position *position = positions->positions[i];
        ROW_BATCH_ADD(&batch, sql_int(launch_id), sql_int(position->block), sql_int(position->warp),
                      sql_int(position->sm), sql_int(position->pc), sql_int(position->mask),
                      sql_int(positions->time_ns));
    }
    return row_batch_finish(&batch);
}

int positions_replace(struct store *store, struct stored_process *process, const Wire__Positions *positions)
{
    int64_t launch_id = 0;
    int err = find_unended(store, process, positions->launch_seq, &launch_id);
    if (err || !launch_id)
        return err;
    return positions_remove(store, launch_id) ?: insert_positions(store, launch_id, positions);
}

int positions_remove(struct store *store, int64_t launch_id)
{
    return STORE_RUN(store, NULL, "DELETE FROM stored_positions WHERE launch_id = ?", sql_int(launch_id));
}
