/* The thread makes no CUDA call, and the mirror is our own mapping, so neither depends on what the driver is doing. */
#include "injector/positions.h"

#include <errno.h>
#include <string.h>

#include "injector/launches.h"
#include "injector/shared_pages.h"
#include "injector/snapshot.h"
#include "injector/threads.h"

/* A launch that has been queued this long has its positions sent, and again as often. */
static const int64_t INTERVAL_NS = NS_PER_S;
static const int64_t ANSWER_PATIENCE_NS = 500 * NS_PER_MS;
static const int64_t TICK_NS = 10 * NS_PER_MS;

struct positions {
    const struct context *context;
    struct shared_pages pages; /* The GPU's side is the table, and ours the mirror. */
    struct position_mirror *mirror;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopping;
    atomic_bool needs_fetch;
};

static void send_mirror(const struct positions *positions)
{
    AUTO(snapshot_release) struct snapshot snapshot = { 0 };
    if (!snapshot_take(&snapshot, &positions->mirror->table))
        launches_send_positions(positions->context, &snapshot);
}

static bool ask_warps(struct positions *positions)
{
    uint32_t request = __atomic_add_fetch(&positions->mirror->request, 1, __ATOMIC_RELAXED);
    for (int64_t waited_ns = 0; waited_ns < ANSWER_PATIENCE_NS && !positions->is_stopping; waited_ns += TICK_NS) {
        clock_sleep_ns(TICK_NS);
        /* Acquire: the table came before this. */
        if (__atomic_load_n(&positions->mirror->served, __ATOMIC_ACQUIRE) == request)
            return true;
    }
    return false;
}

static void *watch(void *argument)
{
    struct positions *positions = argument;
    for (int64_t next_ns = 0; !positions->is_stopping; clock_sleep_ns(TICK_NS)) {
        if (clock_monotonic_ns() < next_ns || !launches_linger(positions->context, clock_epoch_ns() - INTERVAL_NS))
            continue;
        next_ns = clock_monotonic_ns() + INTERVAL_NS;
        if (ask_warps(positions))
            send_mirror(positions);
        else
            positions->needs_fetch = true;
    }
    return NULL;
}

static int start(struct positions *positions, struct failure *why)
{
    positions->pages = (struct shared_pages){
        .name = "the table of positions",
        .host_bytes = sizeof *positions->mirror,
        .device_bytes = sizeof positions->mirror->table,
    };
    int err = shared_pages_map(&positions->pages, why);
    if (err)
        return err;
    positions->mirror = positions->pages.host;
    err = thread_start(&positions->thread, "gputrace-where", watch, positions, why);
    positions->has_thread = !err;
    return err;
}

int positions_open(const struct context *context, struct positions **out, struct failure *why)
{
    struct positions *positions = calloc(1, sizeof *positions);
    if (!positions)
        return FAIL(why, -ENOMEM, "out of memory");
    positions->context = context;
    int err = start(positions, why) ?: shared_pages_share(&positions->pages, context->stream, why);
    if (err)
        positions_free(positions);
    else
        *out = positions;
    return err;
}

void positions_stop(struct positions *positions)
{
    positions->is_stopping = true;
    if (positions->has_thread)
        pthread_join(positions->thread, NULL);
    positions->has_thread = false;
}

CUresult positions_deallocate(struct positions *positions)
{
    return shared_pages_unshare(&positions->pages);
}

void positions_free(struct positions *positions)
{
    if (!positions)
        return;
    positions_stop(positions);
    shared_pages_unmap(&positions->pages);
    free(positions);
}

void positions_describe(const struct positions *positions, struct twin_argument *argument)
{
    argument->positions = positions->pages.device;
    argument->position_mirror = positions->pages.host_from_device;
}

bool positions_need_fetch(struct positions *positions)
{
    return atomic_exchange(&positions->needs_fetch, false);
}

CUresult positions_fetch(struct positions *positions)
{
    CUstream stream = positions->context->stream;
    CUresult result =
        driver.cuMemcpyDtoHAsync(positions->mirror, positions->pages.device, sizeof positions->mirror->table, stream)
            ?: driver_wait_for_copies(stream);
    if (!result)
        send_mirror(positions);
    return result;
}
