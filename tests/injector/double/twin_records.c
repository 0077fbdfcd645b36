/*
 * Writes a twin's records. Its code shows which streams it has probes for, since each call of the recorder has its site
 * as an immediate.
 */
#include "modules.h"
#include "tests/injector/producer.h"
#include "twin.h"

enum {
    MOVE_VALUE_OPCODE = 0x802,
    ADD_VALUE_OPCODE = 0x810,
    MOST_BLOCK_SITES = 16,
    STORE_PC = 0xb0, /* In the kernel `plain`. */
    SITE_INDEX_MASK = (1 << PROBE_SITE_INDEX_BITS) - 1,
};

/* The GPU's clock is not the host's, and this one starts anew with each launch. */
static const uint64_t START_NS = UINT64_C(5) << 40;

struct sites {
    unsigned streams; /* A bit for each. */
    uint32_t block_count;
    uint32_t blocks[MOST_BLOCK_SITES];
};

struct warp {
    const struct kernel_run *run;
    const struct sites *sites;
    uint32_t block, index, ring;
    uint32_t mask;
    uint32_t trip;
    bool has_dropped;
};

/* Every kernel has a 4-byte global store. Returns 0 for a number that is no site. */
static enum stream stream_of(uint32_t site)
{
    if ((site & ~SITE_INDEX_MASK) == (MEMORY_STORE << PROBE_SITE_KIND_SHIFT | 2 << PROBE_SITE_WIDTH_SHIFT))
        return STREAM_ACCESSES;
    for (enum stream stream = STREAM_BLOCKS; stream < STREAM_END; stream++)
        if ((site & ~SITE_INDEX_MASK) == site_in_stream(stream, 0, 0))
            return stream;
    return 0;
}

static struct sites find_sites(const struct kernel_code *code)
{
    struct sites sites = { 0 };
    for (const uint32_t *words = code->words; words < code->words + 4 * code->instruction_count; words += 4) {
        uint32_t opcode = words[0] & 0xfff;
        enum stream stream = opcode == MOVE_VALUE_OPCODE || opcode == ADD_VALUE_OPCODE ? stream_of(words[1]) : 0;
        sites.streams |= 1U << stream;
        if (stream == STREAM_BLOCKS && sites.block_count < MOST_BLOCK_SITES)
            sites.blocks[sites.block_count++] = words[1];
    }
    return sites;
}

static bool has_stream(const struct sites *sites, enum stream stream)
{
    return sites->streams >> stream & 1;
}

bool twin_has_stream(const struct kernel_run *run, unsigned stream)
{
    struct sites sites = run->argument.cells ? find_sites(&run->function->code) : (struct sites){ 0 };
    return has_stream(&sites, stream);
}

static struct record stamped(const struct warp *warp, struct record record)
{
    record.block = warp->block;
    record.warp = warp->index;
    record.stamp = (struct access_stamp){ START_NS + 1000 * warp->trip + warp->index, warp->block % TWIN_SMS };
    return record;
}

/* Each lane's value is `value` plus `squares` times the square of its number. */
static void write_part(struct warp *warp, uint32_t site, uint32_t mask, uint64_t value, uint64_t squares)
{
    struct record record = { .site = site,
                             .mask = mask & warp->mask,
                             .row_shift = squares ? ACCESS_LISTED : ACCESS_ONE_ROW,
                             .follows_a_drop = warp->has_dropped && site >> PROBE_SITE_PART_SHIFT };
    for (uint64_t lane = 0; lane < 32; lane++)
        record.values[lane] = value + squares * lane * lane;
    if (record.mask)
        warp->has_dropped = !producer_write(&warp->run->argument, warp->ring, stamped(warp, record));
}

/* Before a fault, the first warp's last access is left unwritten, with the other warps' behind it. */
static void write_access(const struct warp *warp)
{
    const struct job *job = &warp->run->job;
    struct sample sample = { job->trips, warp->block, warp->index, warp->trip, STREAM_ACCESSES };
    struct record record = stamped(warp, sample_record(sample));
    if (job->action == ACTION_FAULT && (int32_t)warp->trip + 1 == job->trips && !warp->block && !warp->index)
        producer_claim(&warp->run->argument, warp->ring, record, &(struct claim){ 0 });
    else
        producer_write(&warp->run->argument, warp->ring, record);
}

static void write_blocks(struct warp *warp)
{
    for (const uint32_t *site = warp->sites->blocks; site < warp->sites->blocks + warp->sites->block_count; site++)
        if (!warp->trip || (*site & SITE_INDEX_MASK))
            write_part(warp, *site, UINT32_MAX, 0, 0);
}

/* The store reads R5, and then the even lanes write the trip to UR4. */
static void write_values(struct warp *warp)
{
    uint64_t source = UINT64_C(5) << VALUE_NUMBER_SHIFT;
    uint64_t destination = UINT64_C(4) << VALUE_NUMBER_SHIFT | (uint64_t)VALUE_UNIFORM << VALUE_FILE_SHIFT |
                           UINT64_C(1) << VALUE_IS_DESTINATION_BIT;
    write_part(warp, site_in_stream(STREAM_VALUES, STORE_PC, 0), UINT32_MAX, source + warp->trip, 1);
    write_part(warp, site_in_stream(STREAM_VALUES, STORE_PC, 1), 0x55555555, destination + warp->trip, 0);
}

/* Lanes 1 and 2 give the trip, and their squares made negative. */
static void write_event(struct warp *warp)
{
    uint64_t types = EVENT_UNSIGNED | EVENT_SIGNED << EVENT_TYPE_BITS;
    uint64_t head = double_probes.event_id | UINT64_C(2) << EVENT_COUNT_SHIFT | types << EVENT_TYPES_SHIFT;
    write_part(warp, site_in_stream(STREAM_EVENTS, STORE_PC, 0), 6, head, 0);
    write_part(warp, site_in_stream(STREAM_EVENTS, STORE_PC, 1), 6, warp->trip, 0);
    write_part(warp, site_in_stream(STREAM_EVENTS, STORE_PC, 2), 6, 0, UINT64_MAX);
}

/* The lanes leave in two groups: lane 0 with a share of 10 for each trip, then the rest with the warp's index. */
static void write_exits(struct warp *warp)
{
    warp->has_dropped = false;
    write_part(warp, site_in_stream(STREAM_WARPS, 0, WARP_EXIT), 1, 10 * warp->trip, 0);
    write_part(warp, site_in_stream(STREAM_WARPS, 0, WARP_GONE), 1, 0, 0);
    warp->has_dropped = false;
    write_part(warp, site_in_stream(STREAM_WARPS, 0, WARP_EXIT), 2, 0, warp->index);
    write_part(warp, site_in_stream(STREAM_WARPS, 0, WARP_GONE), ~1U, 0, 0);
}

static void write_trip(struct warp *warp)
{
    if (!warp->trip && has_stream(warp->sites, STREAM_WARPS))
        write_part(warp, site_in_stream(STREAM_WARPS, 0, WARP_START), UINT32_MAX, 0, 0);
    write_blocks(warp);
    if (has_stream(warp->sites, STREAM_VALUES))
        write_values(warp);
    if (has_stream(warp->sites, STREAM_ACCESSES))
        write_access(warp);
    if (has_stream(warp->sites, STREAM_EVENTS))
        write_event(warp);
}

static void for_each_warp(const struct kernel_run *run, const struct sites *sites, uint32_t trip,
                          void (*write)(struct warp *))
{
    uint32_t warps = shape_warps_per_block(&run->shape);
    for (uint32_t i = 0; i < shape_warps(&run->shape); i++)
        if (twin_selects_block(run, i / warps))
            write(&(struct warp){ run, sites, i / warps, i % warps, i & run->argument.ring_mask,
                                  twin_warp_mask(run, i % warps), trip, false });
}

/* The last stripe has the earliest start. */
static void note_start(const struct slot_argument *slot)
{
    for (uint64_t stripe = 0; stripe <= slot->stripe_mask; stripe++) {
        struct slot_head *head = (void *)(slot->address + stripe * slot->stripe_bytes);
        head->not_start_ns = ~(START_NS + slot->stripe_mask - stripe);
    }
}

void twin_write_records(const struct kernel_run *run)
{
    struct sites sites = find_sites(&run->function->code);
    if (run->argument.stamps_all || has_stream(&sites, STREAM_WARPS))
        note_start(&run->argument.slot);
    for (int32_t trip = 0; trip < run->job.trips; trip++)
        for_each_warp(run, &sites, trip, write_trip);
    if (has_stream(&sites, STREAM_WARPS) && run->job.action != ACTION_FAULT)
        for_each_warp(run, &sites, run->job.trips, write_exits);
}
