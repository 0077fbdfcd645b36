/* Undoes what a record packs into an address, and merges its lanes' bytes into sectors. */
#include "schema/extents.h"

#include <string.h>

#include "common/macros.h"

enum {
    WARP_LANES = 32,
    /* The hardware interleaves the local memories of a warp's lanes in words of this size. */
    LOCAL_WORD_BYTES = 4,
};

struct extent extent_of_lane(const struct access_batch *batch, const struct access *access, unsigned lane)
{
    const uint64_t *copy = access_copy_fields(batch, access);
    bool is_copy = access->form == ACCESS_COPY, is_tensor = is_copy && copy[COPY_DIMENSIONS];
    struct extent extent = {
        .has_address = !is_tensor || access->space != MEMORY_GLOBAL,
        .has_width = !is_tensor,
        .address = access_lane_address(batch, access, lane),
        .width = is_copy ? copy[COPY_BYTES] : 1U << access->width_shift,
    };
    uint64_t unread = access->form == ACCESS_TRIMMED ? extent.address & (extent.width - 1) : 0;
    extent.address -= unread;
    extent.width -= unread;
    if (access->space == MEMORY_SHARED && extent.address >> MEMORY_HAS_RANK_BIT == 1) {
        extent.has_rank = true;
        extent.rank = (uint8_t)(extent.address >> MEMORY_WINDOW_BITS);
        extent.address &= (1U << MEMORY_WINDOW_BITS) - 1;
    }
    return extent;
}

/* Takes from the front of an extent what lies together in one sector. */
static struct sector take_piece(struct extent *extent, unsigned lane, bool is_local)
{
    uint64_t unit = is_local ? LOCAL_WORD_BYTES : SECTOR_BYTES, offset = extent->address % unit;
    uint64_t size = MIN(extent->width, unit - offset);
    uint64_t address = is_local ? (extent->address - offset) * WARP_LANES + lane * unit + offset : extent->address;
    extent->address += size;
    extent->width -= size;
    return (struct sector){
        .has_address = true,
        .window = extent->has_rank + extent->rank,
        .lanes = 1U << lane,
        .bytes = (uint32_t)(((UINT64_C(1) << size) - 1) << address % SECTOR_BYTES),
        .address = address - address % SECTOR_BYTES,
    };
}

static bool lies_before(const struct sector *a, const struct sector *b)
{
    return a->window != b->window ? a->window < b->window : a->address < b->address;
}

/* It looks from the back, since addresses mostly rise with the lane. */
static void merge_piece(struct sector_walk *walk, struct sector piece)
{
    struct sector *end = walk->listed + walk->count, *place = end;
    while (place > walk->listed && lies_before(&piece, place - 1))
        place--;
    if (place > walk->listed && !lies_before(place - 1, &piece)) {
        place[-1].lanes |= piece.lanes;
        place[-1].bytes |= piece.bytes;
        return;
    }
    memmove(place + 1, place, (size_t)(end - place) * sizeof *place);
    *place = piece;
    walk->count++;
}

void sector_walk_stop(struct sector_walk *walk)
{
    walk->next = walk->count = 0;
    walk->rest_of_copy.width = 0;
}

void sector_walk_start(struct sector_walk *walk, const struct access_batch *batch, const struct access *access)
{
    sector_walk_stop(walk);
    walk->current.lanes = access->mask;
    for (uint32_t lanes = access->mask; lanes; lanes &= lanes - 1) {
        unsigned lane = (unsigned)__builtin_ctz(lanes);
        struct extent extent = extent_of_lane(batch, access, lane);
        if (!extent.has_width)
            walk->listed[walk->count++] = (struct sector){ .lanes = access->mask };
        else if (access->form == ACCESS_COPY)
            walk->rest_of_copy = extent;
        else
            while (extent.width)
                merge_piece(walk, take_piece(&extent, lane, access->space == MEMORY_LOCAL));
    }
}

bool sector_walk_step(struct sector_walk *walk)
{
    if (walk->rest_of_copy.width)
        walk->current = take_piece(&walk->rest_of_copy, (unsigned)__builtin_ctz(walk->current.lanes), false);
    else if (walk->next < walk->count)
        walk->current = walk->listed[walk->next++];
    else
        return false;
    return true;
}
