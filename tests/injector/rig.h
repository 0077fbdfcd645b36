/* Rings in ordinary memory, with both of their ends, for the tests of the reader and the drain. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>

#include "injector/channel/ring.h"
#include "producer.h"

enum {
    RIG_MOST_RINGS = 8,
    TINY_SHIFT = 7, /* The smallest ring that GPUTRACE_RING_BYTES allows. */
    TINY_CELLS = 1 << TINY_SHIFT,
};

struct rig {
    struct twin_argument argument;
    struct slot_head records;
    struct ring rings[RIG_MOST_RINGS];
    _Alignas(8) uint8_t device_cursors[RIG_MOST_RINGS][RING_CURSOR_BYTES];
    _Alignas(8) uint8_t host_cursors[RIG_MOST_RINGS][RING_CURSOR_BYTES];
    struct ring_cell cells[];
};

/* Every ring is empty, as if `start` cells had passed through it. The caller frees the rig. */
static inline struct rig *rig_new(uint32_t ring_count, uint32_t cell_shift, uint32_t start)
{
    struct rig *rig = calloc(1, sizeof *rig + (sizeof *rig->cells * ring_count << cell_shift));
    rig->argument = (struct twin_argument){
        .slot = { .address = (uintptr_t)&rig->records },
        .device_cursors = (uintptr_t)rig->device_cursors,
        .host_cursors = (uintptr_t)rig->host_cursors,
        .cells = (uintptr_t)rig->cells,
        .ring_mask = ring_count - 1,
        .cell_shift = cell_shift,
        .cell_count = 1U << cell_shift,
        .cell_mask = (1U << cell_shift) - 1,
        .patience_polls = UINT32_MAX,
    };
    for (uint32_t i = 0; i < ring_count; i++) {
        struct ring_host_cursor *host = (void *)rig->host_cursors[i];
        *host = (struct ring_host_cursor){ .freed = start, .head = start };
        *(struct ring_device_cursor *)rig->device_cursors[i] =
            (struct ring_device_cursor){ .freed = start, .head = start };
        rig->rings[i] = (struct ring){
            .cells = rig->cells + (i << cell_shift), .cursor = host, .cell_shift = cell_shift, .position = start
        };
    }
    return rig;
}

static inline void rig_stamp_all(struct rig *rig)
{
    rig->argument.stamps_all = true;
    for (uint32_t i = 0; i <= rig->argument.ring_mask; i++)
        rig->rings[i].stamps_all = true;
}

static inline bool access_has_site_of(const struct access *access, struct sample sample)
{
    if (sample.stream == STREAM_ACCESSES)
        return access->pc == sample_pc(sample) && access->space == sample_space(sample) &&
               access->kind == sample_kind(sample) && access->width_shift == sample_width_shift(sample);
    if (access->space || access->kind || access->width_shift || access->form)
        return false;
    if (sample.stream == STREAM_BLOCKS)
        return access->pc == sample_pc(sample);
    return record_instruction_pc(access->pc) == sample_pc(sample) && record_part(access->pc) == sample_part(sample);
}

static inline bool stamp_is_of(struct access_stamp stamp, struct sample sample)
{
    return stamp.time_ns == sample_stamp(sample).time_ns && stamp.sm == sample_stamp(sample).sm;
}

static inline bool access_is_sample(const struct access_batch *batch, const struct access *access, struct sample sample)
{
    bool is_equal = access->block == sample.block && access->warp == sample.warp &&
                    access->mask == sample_mask(sample) && access_has_site_of(access, sample);
    for (int lane = 0; lane < 32 && is_equal; lane++)
        is_equal =
            !(access->mask >> lane & 1) || access_lane_address(batch, access, lane) == sample_address(sample, lane);
    return is_equal;
}
