/* The ring's reader, one step at a time, against warps that the test moves by hand. */
#include "rig.h"

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/macros.h"
#include "proto/access_chunk.h"

enum {
    LAPS_PER_STAMP = 1 << (32 - RING_LAP_SHIFT),
    /* Values of `seq`, by the cells that their records take. */
    TWO_CELLS = 0,
    WIDEST = 32,
};

static struct access accesses[ACCESS_CHUNK_MAX_RECORDS];
static struct access_stamp stamps[ACCESS_CHUNK_MAX_RECORDS];
static uint64_t listed[ACCESS_CHUNK_MAX_LISTED];
static uint32_t keys[ACCESS_CHUNK_MAX_RECORDS];
static struct access_batch batch;

static struct sample numbered(uint32_t seq)
{
    return (
        struct sample){ .salt = 1, .block = UINT32_MAX - seq, .warp = seq % 32, .seq = seq, .stream = STREAM_ACCESSES };
}

static struct sample in_stream(enum stream stream, uint32_t seq)
{
    struct sample sample = numbered(seq);
    sample.stream = stream;
    return sample;
}

static void write_one(struct rig *rig, uint32_t seq)
{
    assert_true(producer_write(&rig->argument, 0, sample_record(numbered(seq))));
}

static struct claim claim_one(struct rig *rig, uint32_t seq)
{
    struct claim claim;
    assert_true(producer_claim(&rig->argument, 0, sample_record(numbered(seq)), &claim));
    return claim;
}

static void store_all_but(const struct claim *claim, uint32_t missing)
{
    for (uint32_t i = 0; i < claim->count; i++)
        if (i != missing)
            producer_store_cell(claim, i);
}

static uint32_t read_anew(struct rig *rig)
{
    batch = (struct access_batch){ .accesses = accesses, .stamps = stamps, .listed = listed };
    return ring_read(rig->rings, &batch, keys);
}

static void assert_reads(struct rig *rig, uint32_t first_seq, uint32_t count)
{
    assert_int_equal(read_anew(rig), count);
    for (uint32_t i = 0; i < count; i++)
        assert_true(access_is_sample(&batch, &accesses[i], numbered(first_seq + i)));
    for (uint32_t i = 0; i < count && rig->argument.stamps_all; i++)
        assert_true(stamp_is_of(stamps[i], numbered(first_seq + i)));
}

static void pass_laps(struct rig *rig, uint32_t laps)
{
    uint32_t start = rig->rings->position;
    for (uint32_t seq = 0; rig->rings->position - start < laps * TINY_CELLS; seq++) {
        write_one(rig, seq);
        assert_reads(rig, seq, 1);
        assert_int_equal(read_anew(rig), 0);
    }
}

static void test_every_field_and_lane_is_read_as_written(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(1, 14, 0);
    const uint32_t last_tag = (1 << RING_TAG_BITS) - 1, count = 1000;
    for (uint32_t seq = 0; seq < count; seq++) {
        rig->argument.launch_tag = last_tag - seq;
        write_one(rig, seq);
    }
    assert_reads(rig, 0, count);
    for (uint32_t seq = 0; seq < count; seq++)
        assert_int_equal(ring_key_tag(keys[seq]), last_tag - seq);
}

static void assert_streams_are_told_apart(bool stamps_all)
{
    AUTO(free) struct rig *rig = rig_new(1, TINY_SHIFT, 0);
    if (stamps_all)
        rig_stamp_all(rig);
    rig->argument.launch_tag = (1 << RING_TAG_BITS) - 1;
    for (uint32_t seq = 0; seq < SAMPLE_PATTERNS * RECORD_PARTS; seq++)
        for (enum stream stream = STREAM_ACCESSES; stream < STREAM_END; stream++) {
            struct sample sample = in_stream(stream, seq);
            assert_true(producer_write(&rig->argument, 0, sample_record(sample)));
            stamps[0] = (struct access_stamp){ 0 };
            assert_int_equal(read_anew(rig), 1);
            assert_true(access_is_sample(&batch, accesses, sample));
            assert_int_equal(ring_key_tag(keys[0]), rig->argument.launch_tag);
            assert_int_equal(ring_key_stream(keys[0]), stream);
            assert_int_equal(stamp_is_of(stamps[0], sample), stamps_all || stream == STREAM_WARPS);
        }
}

static void test_every_stream_and_part_is_read_and_only_warps_are_stamped(void **state)
{
    (void)state;
    assert_streams_are_told_apart(false);
}

static void test_every_stream_can_be_stamped(void **state)
{
    (void)state;
    assert_streams_are_told_apart(true);
}

static void test_a_part_shares_its_word_with_the_widest_row_strides(void **state)
{
    (void)state;
    static const int32_t STRIDES[] = { -1, INT32_MIN >> RING_PART_BITS, INT32_MAX >> RING_PART_BITS };
    const uint32_t last_pc = 16 * ((1U << PROBE_SITE_INDEX_BITS) - 1);
    AUTO(free) struct rig *rig = rig_new(1, TINY_SHIFT, 0);
    for (size_t i = 0; i < LENGTH_OF(STRIDES); i++) {
        struct record record = { .site = site_in_stream(STREAM_VALUES, last_pc, RECORD_PARTS - 1),
                                 .mask = UINT32_MAX,
                                 .row_shift = 3 };
        for (int64_t lane = 0; lane < 32; lane++)
            record.values[lane] = lane / 8 * STRIDES[i] + lane % 8;
        assert_true(producer_write(&rig->argument, 0, record));
        assert_int_equal(read_anew(rig), 1);
        assert_int_equal(record_instruction_pc(accesses->pc), last_pc);
        assert_int_equal(record_part(accesses->pc), RECORD_PARTS - 1);
        for (int lane = 0; lane < 32; lane++)
            assert_int_equal(access_lane_address(&batch, accesses, lane), record.values[lane]);
    }
}

static void test_an_idle_reader_still_beats_its_heart(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(1, TINY_SHIFT, 0);
    assert_int_equal(read_anew(rig), 0);
    uint32_t before = rig->rings->cursor->heartbeat;
    assert_int_equal(read_anew(rig), 0);
    assert_int_not_equal(rig->rings->cursor->heartbeat, before);
}

static void assert_records_wait_for_their_last_cell(struct rig *rig)
{
    /* Many laps, so that the late cell's place holds an older cell of each type. */
    for (uint32_t i = 0; i < 4000; i++) {
        uint32_t seq = i % 2 ? WIDEST : i;
        struct claim claim = claim_one(rig, seq);
        uint32_t late = i / 2 % claim.count;
        store_all_but(&claim, late);
        assert_int_equal(read_anew(rig), 0);
        assert_int_equal(batch.listed_count, 0);
        assert_int_equal(rig->rings->cursor->freed, claim.position);
        producer_store_cell(&claim, late);
        assert_reads(rig, seq, 1);
        assert_int_equal(rig->rings->cursor->freed, claim.position + claim.count);
    }
}

static void test_a_record_waits_for_whichever_cell_comes_last(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(1, TINY_SHIFT, 0);
    assert_records_wait_for_their_last_cell(rig);
    rig_stamp_all(rig);
    assert_records_wait_for_their_last_cell(rig);
}

static void test_later_records_wait_for_an_earlier_one_however_long(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(1, TINY_SHIFT, 0);
    struct claim slow = claim_one(rig, 0);
    write_one(rig, 1);
    rig->rings->cursor->head = slow.position + 2 * RING_RECORD_CELLS;
    for (int64_t seconds = 0; seconds < 100; seconds++) {
        assert_int_equal(read_anew(rig), 0);
        ring_pass_hole(rig->rings, seconds * NS_PER_S);
    }
    store_all_but(&slow, UINT32_MAX);
    assert_reads(rig, 0, 2);
}

static void test_old_cells_never_pass_for_new_as_positions_wrap(void **state)
{
    (void)state;
    static const uint32_t WRAPS[] = { 0, 1U << 31 };
    for (size_t i = 0; i < 2; i++)
        for (uint32_t offset = 0; offset < RING_MAX_RECORD_CELLS; offset++) {
            AUTO(free) struct rig *rig = rig_new(1, TINY_SHIFT, WRAPS[i] - 20 * TINY_CELLS - offset);
            pass_laps(rig, 40);
        }
}

static void fill_batch_with(uint32_t seq, uint32_t capacity)
{
    AUTO(free) struct rig *rig = rig_new(1, 19, 0);
    for (uint32_t i = 0; i < capacity + 5; i++)
        write_one(rig, seq);
    assert_int_equal(read_anew(rig), capacity);
    assert_true(ring_batch_is_full(&batch));
    assert_int_equal(read_anew(rig), 5);
    assert_false(ring_batch_is_full(&batch));
}

static void test_a_full_batch_leaves_the_rest_in_the_ring(void **state)
{
    (void)state;
    fill_batch_with(TWO_CELLS, ACCESS_CHUNK_MAX_RECORDS);
    fill_batch_with(WIDEST, ACCESS_CHUNK_MAX_LISTED / 32);
}

/* Fills the ring, and has one more warp give up waiting for the reader. Then the reader comes back. */
static void abandon_cells(struct rig *rig)
{
    rig->argument.patience_polls = 3;
    uint32_t written = 0;
    while (producer_write(&rig->argument, 0, sample_record(numbered(WIDEST))))
        written++;
    assert_true(rig->rings->cursor->abandoned);
    assert_int_equal(read_anew(rig), written);
    rig->argument.patience_polls = UINT32_MAX;
}

static void test_abandoned_cells_are_passed_after_a_grace(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(1, TINY_SHIFT, -TINY_CELLS);
    abandon_cells(rig);
    write_one(rig, 0);
    write_one(rig, 1);
    ring_pass_hole(rig->rings, NS_PER_S);
    ring_pass_hole(rig->rings, NS_PER_S + NS_PER_MS);
    assert_int_equal(read_anew(rig), 0);
    ring_pass_hole(rig->rings, 10 * NS_PER_S);
    assert_reads(rig, 0, 2);
    pass_laps(rig, 2 * LAPS_PER_STAMP);
}

static void test_passing_a_hole_goes_no_further_than_was_reserved(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(1, TINY_SHIFT, 0);
    abandon_cells(rig);
    for (int64_t seconds = 0; seconds < 100; seconds++) {
        assert_int_equal(read_anew(rig), 0);
        ring_pass_hole(rig->rings, seconds * NS_PER_S);
    }
    pass_laps(rig, 1);
}

static void test_a_slow_warp_gets_its_own_grace_after_a_hole(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(1, TINY_SHIFT, 0);
    abandon_cells(rig);
    ring_pass_hole(rig->rings, 0);
    struct claim slow = claim_one(rig, 7);
    ring_pass_hole(rig->rings, 10 * NS_PER_S);
    assert_int_equal(read_anew(rig), 0);
    ring_pass_hole(rig->rings, 10 * NS_PER_S + NS_PER_MS);
    store_all_but(&slow, UINT32_MAX);
    assert_reads(rig, 7, 1);
}

static void test_cells_passed_lap_after_lap_do_not_come_back(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(1, TINY_SHIFT, 0);
    pass_laps(rig, 1);
    struct ring_device_cursor *device = (void *)rig->device_cursors[0];
    rig->rings->cursor->head = device->head += 2 * LAPS_PER_STAMP * TINY_CELLS;
    rig->rings->cursor->abandoned = 1;
    for (int64_t seconds = 0; seconds < 1000; seconds++) {
        ring_pass_hole(rig->rings, seconds * NS_PER_S);
        assert_int_equal(read_anew(rig), 0);
    }
    assert_int_equal(rig->rings->cursor->freed, device->head);
}

static void test_salvage_gives_each_whole_record_once_and_no_torn_one(void **state)
{
    (void)state;
    for (uint32_t missing = 0; missing < RING_MAX_RECORD_CELLS; missing++) {
        AUTO(free) struct rig *rig = rig_new(1, TINY_SHIFT, -3 * TINY_CELLS - missing);
        rig_stamp_all(rig);
        pass_laps(rig, 2);
        struct claim torn = claim_one(rig, WIDEST);
        store_all_but(&torn, missing);
        write_one(rig, 0);
        claim_one(rig, 1);
        write_one(rig, 2);
        for (uint32_t seq = 0; seq <= 2; seq += 2) {
            assert_int_equal(read_anew(rig), 0);
            ring_salvage(rig->rings);
            assert_reads(rig, seq, 1);
        }
        for (uint32_t i = 0; i < 2 * LAPS_PER_STAMP; i++) {
            ring_salvage(rig->rings);
            assert_int_equal(read_anew(rig), 0);
        }
    }
}

/* A faulty kernel can write anywhere. The sanitizers check each read and write that follows. */
static void test_scribbled_rings_give_no_more_than_they_hold(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(1, TINY_SHIFT, 0);
    uint32_t *words = (uint32_t *)rig->cells, total = 0;
    srandom(1);
    for (int64_t round = 0; round < 20000; round++) {
        uint32_t lap = rig->rings->position >> TINY_SHIFT << RING_LAP_SHIFT;
        for (uint32_t i = 0; i < 4 * TINY_CELLS; i++)
            words[i] = i % 4 == 3 ? lap | random() >> 3 : random() >> random() % 32;
        *rig->rings->cursor = (struct ring_host_cursor){ .head = random() * 2, .abandoned = 1 };
        total += read_anew(rig);
        assert_in_range(batch.count * RING_RECORD_CELLS + batch.listed_count, 0, TINY_CELLS);
        ring_pass_hole(rig->rings, round * NS_PER_S);
    }
    assert_int_not_equal(total, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_field_and_lane_is_read_as_written),
        cmocka_unit_test(test_every_stream_and_part_is_read_and_only_warps_are_stamped),
        cmocka_unit_test(test_every_stream_can_be_stamped),
        cmocka_unit_test(test_a_part_shares_its_word_with_the_widest_row_strides),
        cmocka_unit_test(test_an_idle_reader_still_beats_its_heart),
        cmocka_unit_test(test_a_record_waits_for_whichever_cell_comes_last),
        cmocka_unit_test(test_later_records_wait_for_an_earlier_one_however_long),
        cmocka_unit_test(test_old_cells_never_pass_for_new_as_positions_wrap),
        cmocka_unit_test(test_a_full_batch_leaves_the_rest_in_the_ring),
        cmocka_unit_test(test_abandoned_cells_are_passed_after_a_grace),
        cmocka_unit_test(test_passing_a_hole_goes_no_further_than_was_reserved),
        cmocka_unit_test(test_a_slow_warp_gets_its_own_grace_after_a_hole),
        cmocka_unit_test(test_cells_passed_lap_after_lap_do_not_come_back),
        cmocka_unit_test(test_salvage_gives_each_whole_record_once_and_no_torn_one),
        cmocka_unit_test(test_scribbled_rings_give_no_more_than_they_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
