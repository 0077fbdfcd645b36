/* The drain's workers, against warps that are threads. */
#include "rig.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "common/macros.h"
#include "injector/channel/drain.h"
#include "injector/threads.h"
#include "proto/access_chunk.h"

enum {
    THREADS = 6,
    WARPS = 24,
    WARPS_PER_BLOCK = 4,
    MOST_LAUNCHES = 1500,
    /* Far apart, so that launches meet in any table indexed by their tags' low bits. */
    TAG_STEP = 128,
};

/* Only so that a hang fails. */
static const int64_t PATIENCE_NS = 60 * NS_PER_S;

/* What the sink has been given. cmocka's assertions work only on the main thread, so it counts what is wrong. */
static struct {
    pthread_mutex_t lock; /* A test holds it to stall the sink, as a stalled daemon does. */
    struct access_codec *codec;
    uint32_t next_seq[MOST_LAUNCHES][STREAM_END][WARPS];
    bool stamps_all;
    uint64_t wrong, skipped, lost;
    _Atomic uint64_t delivered;
} seen = { .lock = PTHREAD_MUTEX_INITIALIZER };

static struct sample sample_of(uint32_t launch, enum stream stream, uint32_t warp, uint32_t seq)
{
    return (struct sample){ launch, warp / WARPS_PER_BLOCK, warp % WARPS_PER_BLOCK, seq, stream };
}

static void check_record(uint32_t launch, enum stream stream, const struct access_batch *batch, uint32_t index)
{
    const struct access *record = &batch->accesses[index];
    uint32_t warp = (record->block * WARPS_PER_BLOCK + record->warp) % WARPS, seq = sample_seq_of(record->address);
    uint32_t *next = &seen.next_seq[launch % MOST_LAUNCHES][stream][warp];
    struct sample sample = sample_of(launch, stream, warp, seq);
    seen.wrong += seq < *next || !access_is_sample(batch, record, sample);
    if (seen.stamps_all || stream == STREAM_WARPS)
        seen.wrong += !batch->stamps || !stamp_is_of(batch->stamps[index], sample);
    else
        seen.wrong += batch->stamps != NULL;
    seen.skipped += seq - *next;
    *next = seq + 1;
}

static void check_chunk(uint32_t tag, enum stream stream, uint32_t record_count, struct bytes chunk)
{
    HOLD(&seen.lock);
    struct access_batch batch = { 0 };
    if (!chunk.size)
        seen.lost += record_count;
    else if (stream >= STREAM_END || access_chunk_decode(seen.codec, chunk, &batch) || batch.count != record_count ||
             tag % TAG_STEP)
        seen.wrong++;
    for (uint32_t i = 0; i < batch.count; i++)
        check_record(tag / TAG_STEP, stream, &batch, i);
    seen.delivered += record_count;
}

static int set_up(void **state)
{
    (void)state;
    memset(seen.next_seq, 0, sizeof seen.next_seq);
    seen.wrong = seen.skipped = seen.lost = 0;
    seen.delivered = 0;
    seen.codec = access_codec_new();
    return !seen.codec;
}

static int tear_down(void **state)
{
    (void)state;
    access_codec_free(seen.codec);
    return 0;
}

/* Each warp of each launch makes its records from `first_seq` up to `end_seq`, and the launches take turns. */
struct work {
    struct rig *rig;
    uint32_t launches, first_seq, end_seq;
    enum stream last_stream; /* It makes each of them in every stream up to this. */
    atomic_uint threads_started;
};

static void *produce(void *context)
{
    struct work *work = context;
    struct twin_argument argument = work->rig->argument;
    uint32_t first_warp = work->threads_started++;
    for (uint32_t seq = work->first_seq; seq < work->end_seq; seq++)
        for (uint32_t launch = 0; launch < work->launches; launch++)
            for (uint32_t warp = first_warp; warp < WARPS; warp += THREADS) {
                argument.launch_tag = launch * TAG_STEP;
                for (enum stream stream = STREAM_ACCESSES; stream <= work->last_stream; stream++)
                    producer_write(&argument, warp & argument.ring_mask,
                                   sample_record(sample_of(launch, stream, warp, seq)));
            }
    return NULL;
}

static void run_work(struct work *work)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, produce, work), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void run_warps(struct rig *rig, uint32_t launches, uint32_t first_seq, uint32_t end_seq)
{
    run_work(&(struct work){ rig, launches, first_seq, end_seq, STREAM_ACCESSES, 0 });
}

static struct drain *start(struct rig *rig)
{
    struct drain *drain = NULL;
    struct failure why;
    seen.stamps_all = rig->argument.stamps_all;
    assert_int_equal(drain_start(rig->rings, rig->argument.ring_mask + 1, check_chunk, &drain, &why), 0);
    return drain;
}

static void await_records(uint64_t count)
{
    int64_t deadline_ns = clock_monotonic_ns() + PATIENCE_NS;
    while (seen.delivered < count && clock_monotonic_ns() < deadline_ns)
        clock_sleep_ns(NS_PER_MS);
}

static void stop_after(struct drain *drain, uint64_t count)
{
    await_records(count);
    drain_stop(drain);
    assert_int_equal(seen.delivered, count);
    assert_int_equal(seen.wrong, 0);
}

static void assert_all_arrive_in_order(struct rig *rig, uint32_t launches, uint32_t records_per_warp)
{
    struct drain *drain = start(rig);
    run_warps(rig, launches, 0, records_per_warp);
    stop_after(drain, (uint64_t)launches * WARPS * records_per_warp);
    assert_int_equal(seen.skipped + seen.lost + rig->records.dropped, 0);
}

static void test_a_tiny_ring_wraps_thousands_of_times_and_past_32_bits(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(1, TINY_SHIFT, -2000 * TINY_CELLS - 1);
    assert_all_arrive_in_order(rig, 1, 3000);
    assert_in_range(rig->rings->position, 2000 * TINY_CELLS, INT32_MAX);
}

static void test_warps_keep_their_order_over_several_tiny_rings(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(RIG_MOST_RINGS, TINY_SHIFT, INT32_MAX - 100 * TINY_CELLS);
    assert_all_arrive_in_order(rig, 3, 1000);
}

static void test_interleaved_launches_get_their_own_records(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(2, 12, 0);
    assert_all_arrive_in_order(rig, MOST_LAUNCHES, 3);
}

static void assert_streams_arrive_in_order(struct rig *rig)
{
    const uint32_t launches = 9, records_per_warp = 100, streams = STREAM_END - STREAM_ACCESSES;
    struct drain *drain = start(rig);
    run_work(&(struct work){ rig, launches, 0, records_per_warp, STREAM_END - 1, 0 });
    stop_after(drain, (uint64_t)launches * streams * WARPS * records_per_warp);
    assert_int_equal(seen.skipped + seen.lost + rig->records.dropped, 0);
}

static void test_mixed_streams_and_launches_keep_each_warps_order(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(4, 10, 0);
    assert_streams_arrive_in_order(rig);
}

static void test_stamps_stay_with_their_records(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(4, 10, 0);
    rig_stamp_all(rig);
    assert_streams_arrive_in_order(rig);
}

static void test_a_backlog_of_several_batches_is_handed_over(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(2, 20, 0);
    const uint32_t records_per_warp = ACCESS_CHUNK_MAX_RECORDS / WARPS;
    run_warps(rig, 3, 0, records_per_warp);
    stop_after(start(rig), 3 * WARPS * records_per_warp);
    assert_int_equal(seen.skipped + seen.lost, 0);
}

static void test_warps_drop_and_count_while_the_sink_stalls_and_then_go_on(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(1, 10, 0);
    struct drain *drain = start(rig);
    uint32_t seq = 0;
    rig->argument.patience_polls = 100;
    {
        HOLD(&seen.lock);
        for (; !rig->records.dropped; seq += 100)
            run_warps(rig, 1, seq, seq + 100);
    }
    assert_true(rig->rings->cursor->abandoned);
    rig->argument.patience_polls = UINT32_MAX;
    run_warps(rig, 1, seq, seq + 500);
    stop_after(drain, rig->records.produced - rig->records.dropped);
    assert_int_equal(seen.skipped, rig->records.dropped);
    for (uint32_t warp = 0; warp < WARPS; warp++)
        assert_int_equal(seen.next_seq[0][STREAM_ACCESSES][warp], seq + 500);
}

static void test_records_behind_unwritten_ones_come_after_a_fault(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(4, 10, 0);
    struct drain *drain = start(rig);
    run_warps(rig, 1, 0, 500);
    await_records(500 * WARPS);
    for (uint32_t seq = 500; seq < 510; seq += 2) {
        struct claim unwritten;
        for (uint32_t warp = 0; warp < WARPS; warp++)
            assert_true(producer_claim(&rig->argument, warp % 4,
                                       sample_record(sample_of(0, STREAM_ACCESSES, warp, seq)), &unwritten));
        run_warps(rig, 1, seq + 1, seq + 2);
    }
    assert_int_equal(seen.delivered, 500 * WARPS);
    drain_note_writers_died(drain);
    stop_after(drain, 505 * WARPS);
    assert_int_equal(seen.skipped, 5 * WARPS);
}

static void test_a_damaged_record_is_reported_lost_and_spares_other_launches(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(1, 12, 0);
    struct twin_argument other = rig->argument;
    other.launch_tag = TAG_STEP;
    assert_true(producer_write(&other, 0, sample_record(sample_of(1, STREAM_ACCESSES, 0, 0))));
    memset((char *)rig->cells + offsetof(struct ring_access, mask), 0, sizeof(uint32_t));
    run_warps(rig, 1, 0, 10);
    stop_after(start(rig), 1 + 10 * WARPS);
    assert_int_equal(seen.lost, 1);
}

static void test_records_of_no_known_stream_are_reported_lost(void **state)
{
    (void)state;
    AUTO(free) struct rig *rig = rig_new(1, 12, 0);
    static const enum stream UNKNOWN[] = { 0, STREAM_END, 7 };
    for (size_t i = 0; i < LENGTH_OF(UNKNOWN); i++)
        assert_true(producer_write(&rig->argument, 0, sample_record(sample_of(0, UNKNOWN[i], 0, 0))));
    run_warps(rig, 1, 0, 10);
    stop_after(start(rig), LENGTH_OF(UNKNOWN) + 10 * WARPS);
    assert_int_equal(seen.lost, LENGTH_OF(UNKNOWN));
}

#define DRAIN_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        DRAIN_TEST(test_a_tiny_ring_wraps_thousands_of_times_and_past_32_bits),
        DRAIN_TEST(test_warps_keep_their_order_over_several_tiny_rings),
        DRAIN_TEST(test_interleaved_launches_get_their_own_records),
        DRAIN_TEST(test_mixed_streams_and_launches_keep_each_warps_order),
        DRAIN_TEST(test_stamps_stay_with_their_records),
        DRAIN_TEST(test_a_backlog_of_several_batches_is_handed_over),
        DRAIN_TEST(test_warps_drop_and_count_while_the_sink_stalls_and_then_go_on),
        DRAIN_TEST(test_records_behind_unwritten_ones_come_after_a_fault),
        DRAIN_TEST(test_a_damaged_record_is_reported_lost_and_spares_other_launches),
        DRAIN_TEST(test_records_of_no_known_stream_are_reported_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
