/*
 * One context's table of where its resident lanes are, in GPU memory. Each lane writes its entry with one store.
 *
 * A program that waits for a hung kernel in a copy or a free holds the driver's lock, so the host cannot fetch the
 * table. It asks instead, and a warp that is still running copies the table to the mirror.
 */
#pragma once

#include <stdint.h>

enum {
    POSITION_SMS = 256,
    POSITION_WARPS_PER_SM = 64,
};

struct lane_position {
    uint32_t place; /* 1 plus the index of a basic block's first instruction, or 0 for a lane that is not there. */
    uint32_t launch_tag;
    uint32_t block;
    uint32_t warp;
};

struct position_table {
    struct lane_position lanes[POSITION_SMS][POSITION_WARPS_PER_SM][32];
    struct lane_position unread[32];
    uint32_t poll_period; /* The period in which a warp last looked for a request. */
    uint32_t claimed;     /* The last request that a warp took on. */
};

/* In pinned host memory. */
struct position_mirror {
    struct position_table table;
    uint32_t request; /* The host raises it. */
    uint32_t served;  /* From the GPU, after the table: the request that it was copied for. */
};

/* Warps look for a request only in the first 2^21 ns of every 2^26, so that most probes load nothing. */
enum {
    POSITION_PERIOD_SHIFT = 26,
    POSITION_WINDOW_SHIFT = 21,
};
