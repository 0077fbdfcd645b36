/* Each worker owns some of the rings. A warp writes to one ring, so its records stay in order. */
#include "injector/channel/drain.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "common/macros.h"
#include "injector/threads.h"
#include "proto/access_chunk.h"

enum {
    MOST_WORKERS = 16,
    /* For the program, the uplink and the daemon. */
    CORES_LEFT_FREE = 3,
    KEY_BUCKETS = 4096,
};

/* Larger batches compress better, so a batch waits this long for more records, and that long in all. */
static const int64_t LULL_NS = 2 * NS_PER_MS;
static const int64_t OLDEST_NS = 100 * NS_PER_MS;

struct worker {
    struct drain *drain;
    pthread_t thread;
    struct ring *rings;
    uint32_t ring_count;
    struct access_codec *codec;
    struct access_batch batch;
    int64_t flushed_ns;
    _Atomic int64_t caught_up_ns;

    struct access accesses[ACCESS_CHUNK_MAX_RECORDS];
    struct access_stamp stamps[ACCESS_CHUNK_MAX_RECORDS];
    uint32_t keys[ACCESS_CHUNK_MAX_RECORDS];
    uint64_t listed[ACCESS_CHUNK_MAX_LISTED];
    struct access grouped[ACCESS_CHUNK_MAX_RECORDS];
    struct access_stamp grouped_stamps[ACCESS_CHUNK_MAX_RECORDS];
    uint32_t grouped_keys[ACCESS_CHUNK_MAX_RECORDS];
};

struct drain {
    drain_sink *sink;
    atomic_bool is_stopping;
    atomic_bool writers_died;
    atomic_bool discards;
    uint32_t worker_count;
    struct worker workers[];
};

static uint32_t run_length(const uint32_t *keys, uint32_t count)
{
    uint32_t length = 0;
    while (length < count && keys[length] == keys[0])
        length++;
    return length;
}

/* A stable counting sort. Launches that share a bucket are far apart in time, and at worst make more chunks. */
static void group_by_key(struct worker *worker)
{
    uint32_t next[KEY_BUCKETS + 1] = { 0 };
    for (uint32_t i = 0; i < worker->batch.count; i++)
        next[worker->keys[i] % KEY_BUCKETS + 1]++;
    for (uint32_t i = 1; i < KEY_BUCKETS; i++)
        next[i] += next[i - 1];
    for (uint32_t i = 0; i < worker->batch.count; i++) {
        uint32_t place = next[worker->keys[i] % KEY_BUCKETS]++;
        worker->grouped[place] = worker->accesses[i];
        if (ring_is_stamped(worker->rings, ring_key_stream(worker->keys[i])))
            worker->grouped_stamps[place] = worker->stamps[i];
        worker->grouped_keys[place] = worker->keys[i];
    }
}

static void deliver(struct worker *worker, uint32_t key, struct access_batch run)
{
    if (worker->drain->discards)
        return;
    enum stream stream = ring_key_stream(key);
    run.stamps = ring_is_stamped(worker->rings, stream) ? run.stamps : NULL;
    struct bytes chunk;
    if (stream == STREAM_END || access_chunk_encode(worker->codec, &run, &chunk))
        chunk = (struct bytes){ 0 };
    worker->drain->sink(ring_key_tag(key), stream, run.count, chunk);
}

static void flush_batch(struct worker *worker)
{
    struct access_batch run = worker->batch;
    const uint32_t *keys = worker->keys;
    if (run_length(keys, run.count) < run.count) {
        group_by_key(worker);
        run.accesses = worker->grouped;
        run.stamps = worker->grouped_stamps;
        keys = worker->grouped_keys;
    }
    for (uint32_t left = run.count; left; left -= run.count) {
        run.count = run_length(keys, left);
        deliver(worker, keys[0], run);
        run.accesses += run.count;
        run.stamps += run.count;
        keys += run.count;
    }
    worker->batch.count = worker->batch.listed_count = 0;
    worker->flushed_ns = clock_monotonic_ns();
}

static uint32_t sweep_rings(struct worker *worker)
{
    /* Read first, so that a ring which then gives nothing has been seen as its writers left it. */
    bool writers_died = worker->drain->writers_died;
    uint32_t total = 0;
    for (struct ring *ring = worker->rings; ring < worker->rings + worker->ring_count; ring++) {
        uint32_t count = ring_read(ring, &worker->batch, worker->keys);
        if (!count && writers_died)
            ring_salvage(ring);
        else if (!count)
            ring_pass_hole(ring, clock_monotonic_ns());
        if (ring_batch_is_full(&worker->batch))
            flush_batch(worker);
        total += count;
    }
    return total;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    int64_t last_record_ns = 0;
    while (!worker->drain->is_stopping) {
        int64_t now_ns = clock_monotonic_ns();
        bool found = sweep_rings(worker);
        last_record_ns = found ? now_ns : last_record_ns;
        bool is_lull = now_ns - last_record_ns > LULL_NS;
        if (is_lull || now_ns - worker->flushed_ns > OLDEST_NS)
            flush_batch(worker);
        if (is_lull)
            worker->caught_up_ns = now_ns;
        if (!found)
            clock_sleep_ns(is_lull ? NS_PER_MS : 10 * NS_PER_US);
    }
    flush_batch(worker);
    return NULL;
}

static int start_worker(struct drain *drain, struct ring *rings, uint32_t ring_count, struct failure *why)
{
    struct worker *worker = &drain->workers[drain->worker_count];
    worker->drain = drain;
    worker->rings = rings;
    worker->ring_count = ring_count;
    worker->batch =
        (struct access_batch){ .accesses = worker->accesses, .stamps = worker->stamps, .listed = worker->listed };
    worker->codec = access_codec_new();
    int err = worker->codec ? thread_start(&worker->thread, "gputrace-drain", work, worker, why)
                            : FAIL(why, -ENOMEM, "out of memory");
    if (err)
        access_codec_free(worker->codec);
    else
        drain->worker_count++;
    return err;
}

/* Warps fill the rings evenly, so the worker with the most sets the pace, and one more helps only if that has fewer. */
static uint32_t choose_worker_count(uint32_t ring_count)
{
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) ? CPU_SETSIZE : CPU_COUNT(&allowed);
    uint32_t wanted = MAX(1, MIN(MAX(cores / 2, cores - CORES_LEFT_FREE), MOST_WORKERS));
    return DIVIDE_UP(ring_count, DIVIDE_UP(ring_count, wanted));
}

int drain_start(struct ring *rings, uint32_t ring_count, drain_sink *sink, struct drain **out, struct failure *why)
{
    uint32_t count = choose_worker_count(ring_count);
    struct drain *drain = calloc(1, sizeof *drain + count * sizeof *drain->workers);
    if (!drain)
        return FAIL(why, -ENOMEM, "out of memory");
    drain->sink = sink;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t first = i * ring_count / count, end = (i + 1) * ring_count / count;
        int err = start_worker(drain, rings + first, end - first, why);
        if (err) {
            drain_stop(drain);
            return err;
        }
    }
    *out = drain;
    return 0;
}

int64_t drain_caught_up_ns(const struct drain *drain)
{
    int64_t earliest_ns = INT64_MAX;
    for (const struct worker *worker = drain->workers; worker < drain->workers + drain->worker_count; worker++)
        earliest_ns = MIN(earliest_ns, worker->caught_up_ns);
    return earliest_ns;
}

void drain_note_writers_died(struct drain *drain)
{
    drain->writers_died = true;
}

void drain_discard(struct drain *drain)
{
    drain->discards = true;
}

void drain_stop(struct drain *drain)
{
    drain->is_stopping = true;
    for (struct worker *worker = drain->workers; worker < drain->workers + drain->worker_count; worker++) {
        pthread_join(worker->thread, NULL);
        access_codec_free(worker->codec);
    }
    free(drain);
}
