/* One context's table of where its resident lanes are, in GPU memory. Each lane writes its entry with one store. */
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
};
