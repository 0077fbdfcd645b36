/* Turns the lanes' entries into a row for each group of a warp's lanes that are in the same place. */
#include "injector/positions.h"

#include <errno.h>
#include <string.h>

#include "common/bytes.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "injector/probes/position_layout.h"
#include "sass/word.h"

struct row {
    Wire__Position message;
    uint32_t launch_tag;
};

struct positions {
    CUstream stream;
    CUdeviceptr device;
    struct position_table *mirror; /* Pinned. */
    int64_t time_ns;
    struct buffer rows;
    struct buffer sorted; /* Pointers to the rows' messages, by launch. */
};

int positions_open(CUstream stream, struct positions **out, struct failure *why)
{
    AUTO(free) struct positions *positions = calloc(1, sizeof *positions);
    if (!positions)
        return FAIL(why, -ENOMEM, "out of memory");
    positions->stream = stream;
    size_t bytes = sizeof *positions->mirror;
    CUresult result =
        driver.cuMemAlloc(&positions->device, bytes) ?: driver.cuMemHostAlloc((void **)&positions->mirror, bytes, 0);
    if (!result)
        result = driver.cuMemcpyHtoDAsync(positions->device, memset(positions->mirror, 0, bytes), bytes, stream);
    if (!result) {
        *out = TAKE(positions);
        return 0;
    }
    if (positions->device)
        driver.cuMemFree(positions->device);
    if (positions->mirror)
        driver.cuMemFreeHost(positions->mirror);
    return driver_check(result, "allocate the table of positions", why);
}

void positions_free(struct positions *positions)
{
    if (!positions)
        return;
    buffer_release(&positions->rows);
    buffer_release(&positions->sorted);
    free(positions);
}

CUdeviceptr positions_address(const struct positions *positions)
{
    return positions->device;
}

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

int positions_index(struct positions *positions)
{
    int err = 0;
    positions->rows.size = positions->sorted.size = 0;
    for (uint32_t sm = 0; sm < POSITION_SMS; sm++)
        for (uint32_t warp = 0; warp < POSITION_WARPS_PER_SM && !err; warp++)
            err = add_warp(&positions->rows, positions->mirror->lanes[sm][warp], sm);
    size_t count = positions->rows.size / sizeof(struct row);
    for (size_t i = 0; i < count && !err; i++) {
        Wire__Position *message = &((struct row *)positions->rows.data)[i].message;
        err = buffer_append(&positions->sorted, &message, sizeof(Wire__Position *));
    }
    if (!err && count)
        qsort(positions->sorted.data, count, sizeof(Wire__Position *), by_launch);
    return err;
}

CUresult positions_fetch(struct positions *positions)
{
    CUresult result =
        driver.cuMemcpyDtoHAsync(positions->mirror, positions->device, sizeof *positions->mirror, positions->stream)
            ?: driver_wait_for_copies(positions->stream);
    positions->time_ns = clock_epoch_ns();
    return result;
}

static size_t count_below(const struct positions *positions, uint32_t launch_tag)
{
    Wire__Position *const *sorted = (Wire__Position *const *)positions->sorted.data;
    size_t low = 0, high = positions->sorted.size / sizeof(Wire__Position *);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (tag_of(sorted[middle]) < launch_tag)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Wire__Positions positions_of(const struct positions *positions, uint32_t launch_tag)
{
    Wire__Positions wire = WIRE__POSITIONS__INIT;
    size_t first = count_below(positions, launch_tag);
    wire.time_ns = positions->time_ns;
    wire.n_positions = count_below(positions, launch_tag + 1) - first;
    wire.positions = wire.n_positions ? (Wire__Position **)positions->sorted.data + first : NULL;
    return wire;
}
