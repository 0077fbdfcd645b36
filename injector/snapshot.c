/* Turns the lanes' entries into a row for each group of a warp's lanes that are in the same place. */
#include "injector/snapshot.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "sass/word.h"

struct row {
    Wire__Position message;
    uint32_t launch_tag;
};

static int add_warp(struct buffer *rows, const struct lane_position *lanes, uint32_t sm)
{
    uint32_t listed = 0;
    for (unsigned lane = 0; lane < 32; lane++) {
        if (!lanes[lane].place || (listed >> lane & 1))
            continue;
        struct row row = { WIRE__POSITION__INIT, lanes[lane].launch_tag };
        row.message.block = lanes[lane].block;
        row.message.warp = lanes[lane].warp;
        row.message.sm = sm;
        row.message.pc = (lanes[lane].place - 1) * SASS_WORD_BYTES;
        for (unsigned other = lane; other < 32; other++)
            row.message.mask |= (uint32_t)!memcmp(&lanes[other], &lanes[lane], sizeof *lanes) << other;
        listed |= row.message.mask;
        if (buffer_append(rows, &row, sizeof row))
            return -ENOMEM;
    }
    return 0;
}

static uint32_t tag_of(const Wire__Position *message)
{
    return ((const struct row *)message)->launch_tag;
}

static int by_launch(const void *a, const void *b)
{
    return (int)tag_of(*(Wire__Position *const *)a) - (int)tag_of(*(Wire__Position *const *)b);
}

int snapshot_take(struct snapshot *snapshot, const struct position_table *table)
{
    snapshot->time_ns = clock_epoch_ns();
    int err = 0;
    snapshot->rows.size = snapshot->sorted.size = 0;
    for (uint32_t sm = 0; sm < POSITION_SMS; sm++)
        for (uint32_t warp = 0; warp < POSITION_WARPS_PER_SM && !err; warp++)
            err = add_warp(&snapshot->rows, table->lanes[sm][warp], sm);
    size_t count = snapshot->rows.size / sizeof(struct row);
    for (size_t i = 0; i < count && !err; i++) {
        Wire__Position *message = &((struct row *)snapshot->rows.data)[i].message;
        err = buffer_append(&snapshot->sorted, &message, sizeof(Wire__Position *));
    }
    if (!err && count)
        qsort(snapshot->sorted.data, count, sizeof(Wire__Position *), by_launch);
    return err;
}

static size_t count_below(const struct snapshot *snapshot, uint32_t launch_tag)
{
    Wire__Position *const *sorted = (Wire__Position *const *)snapshot->sorted.data;
    size_t low = 0, high = snapshot->sorted.size / sizeof(Wire__Position *);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (tag_of(sorted[middle]) < launch_tag)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Wire__Positions snapshot_of_launch(const struct snapshot *snapshot, uint32_t launch_tag)
{
    Wire__Positions wire = WIRE__POSITIONS__INIT;
    size_t first = count_below(snapshot, launch_tag);
    wire.time_ns = snapshot->time_ns;
    wire.n_positions = count_below(snapshot, launch_tag + 1) - first;
    wire.positions = wire.n_positions ? (Wire__Position **)snapshot->sorted.data + first : NULL;
    return wire;
}

void snapshot_release(struct snapshot *snapshot)
{
    buffer_release(&snapshot->rows);
    buffer_release(&snapshot->sorted);
}
