/* The bytes that an access touched: by lane, and by 32-byte sector. */
#pragma once

#include <stdbool.h>

#include "proto/access.h"

enum {
    SECTOR_BYTES = 32,
    /* 32 lanes of the widest access that a record can name, astray in local memory. */
    MOST_LISTED_SECTORS = 32 * (128 / 4 + 1),
};

struct extent {
    bool has_address; /* Where a tensor's elements lie is known only to its map. */
    bool has_width;
    bool has_rank;
    uint8_t rank;
    uint64_t address;
    uint64_t width;
};

/* `lane` must be active. */
struct extent extent_of_lane(const struct access_batch *batch, const struct access *access, unsigned lane);

/* A tensor copy has a single one, without an address. */
struct sector {
    bool has_address;
    uint16_t window; /* Tells apart the shared memories of a cluster. */
    uint32_t lanes;  /* A bit for each that touched it. */
    uint32_t bytes;  /* A bit for each that was touched. */
    uint64_t address;
};

/* Starts zeroed. */
struct sector_walk {
    struct sector current;
    struct extent rest_of_copy;
    uint32_t next;
    uint32_t count;
    struct sector listed[MOST_LISTED_SECTORS];
};

/* A `step` must follow. */
void sector_walk_start(struct sector_walk *walk, const struct access_batch *batch, const struct access *access);

/* Leaves it with no more sectors. */
void sector_walk_stop(struct sector_walk *walk);

/* Moves to the next sector in order of address, if there is one. */
bool sector_walk_step(struct sector_walk *walk);
