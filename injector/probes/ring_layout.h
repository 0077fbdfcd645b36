/*
 * The rings, as the GPU's probes and the host's reader share them.
 *
 * A ring is an array of 16-byte cells in pinned host memory. A warp reserves cells by adding to `head`, waits until
 * the reader has freed them, and writes each with one store. Stores arrive in any order, so each carries its lap.
 * Positions count cells from the start and wrap at 32 bits.
 */
#pragma once

#include <stdint.h>

#include "sass/probe_abi.h"
#include "sass/slot.h"

enum {
    RING_CELL_BYTES = 16,
    /* Set between rings' cursors, so that each has a cache line of its own on both sides of the bus. */
    RING_CURSOR_BYTES = 128,
    /* A ring_access and a ring_origin. Then come a ring_stamp if it has one, and a ring_lane for each lane if they
     * follow no pattern. */
    RING_RECORD_CELLS = 2,
    RING_MAX_RECORD_CELLS = RING_RECORD_CELLS + 1 + 32,
    /* A copy has one lane, which fits any pattern. Its probe_copy follows, as the addresses of this many ring_lanes. */
    RING_COPY_CELLS = sizeof(struct probe_copy) / sizeof(uint64_t),
    /* A full ring's waiting warps read the host's cursor once in 2^14 ns between them. */
    RING_POLL_SHIFT = 14,
};

/* A cell's last word: its own fields, then its type, then the lap. */
enum {
    RING_TYPE_SHIFT = 26,
    RING_LAP_SHIFT = 28,
    RING_FIELDS_MASK = (1 << RING_TYPE_SHIFT) - 1,
};

enum ring_cell_type {
    RING_CELL_EMPTY, /* As new memory is. */
    RING_CELL_ACCESS,
    RING_CELL_ORIGIN,
    RING_CELL_LANE,
};

struct ring_access {
    uint64_t address;
    uint32_t mask;
    uint32_t site; /* As in probe_abi.h. */
};

/* The fields of ring_origin's last word. */
enum {
    RING_TAG_BITS = 18,
    RING_WARP_SHIFT = 18,
    RING_ROW_SHIFT_SHIFT = 23,
};

/* Outside the stream of accesses, the row stride is shifted up by this, to make room for the record's part. */
enum {
    RING_PART_BITS = 6,
};

struct ring_origin {
    uint32_t block;
    int32_t lane_stride;
    int32_t row_stride;
    uint32_t fields;
};

struct ring_lane {
    uint64_t address;
    uint32_t unused;
    uint32_t fields;
};

/* Its type is that of a ring_lane. */
struct ring_stamp {
    uint64_t time_ns;
    uint32_t sm;
    uint32_t fields;
};

/* In device memory, where atomics are cheap. */
struct ring_device_cursor {
    uint32_t freed;        /* The host's `freed`, as last polled. */
    uint32_t silent_polls; /* Polls since the heartbeat last changed. */
    uint32_t head;
    uint32_t heartbeat;
    uint32_t poll_period; /* The period in which a warp last polled. */
    uint32_t is_closed;   /* The host's, as last polled. */
};

/* In pinned host memory. */
struct ring_host_cursor {
    uint32_t freed; /* The reader is done with every cell before this. */
    uint32_t heartbeat;
    uint32_t is_closed; /* Set for good once the session is at its cap. Warps then only count their records. */
    uint32_t padding[13];
    uint32_t head;      /* From the GPU: `head` as of a recent poll. */
    uint32_t abandoned; /* From the GPU: set for good once a warp leaves cells that it reserved unwritten. */
};

/* A twin's extra parameter. */
struct twin_argument {
    struct slot_argument slot;
    uint64_t device_cursors;
    uint64_t host_cursors;
    uint64_t cells;
    uint32_t ring_mask;
    uint32_t cell_shift; /* A ring has 2^cell_shift cells. */
    uint32_t cell_count;
    uint32_t cell_mask;
    uint32_t patience_polls; /* After this many silent polls, warps drop their records. */
    uint32_t launch_tag;
    uint32_t drops_when_full;
    uint32_t stamps_all; /* STREAM_WARPS is stamped in any case. */
    uint64_t positions;  /* The address of a position_table. */
    uint64_t position_mirror;
};
