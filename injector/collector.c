/* The thread that runs the rounds, and how others, even in a signal handler, ask it to catch up. */
#include "injector/collector.h"

#include <signal.h>

#include "common/macros.h"
#include "injector/diagnostics.h"
#include "injector/rounds.h"
#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/timeline/timeline.h"
#include "injector/uplink.h"

static const int64_t ROUND_NS = 10 * NS_PER_MS;
static const int64_t STUCK_NS = 3 * NS_PER_S;
static const int64_t PAUSE_PATIENCE_NS = 5 * NS_PER_S;

static const struct patience PATIENCE[] = {
    [SETTLE_ENDED] = { 0, 0, 20 * NS_PER_MS },
    [SETTLE_CONTEXT] = { 5 * NS_PER_S, 30 * NS_PER_S, 40 * NS_PER_S },
    [SETTLE_FOR_CHECKPOINT] = { 200 * NS_PER_MS, NS_PER_S, 5 * NS_PER_S },
    [SETTLE_FOR_ABORT] = { 200 * NS_PER_MS, NS_PER_S, 5 * NS_PER_S },
    [SETTLE_FOR_DETACH] = { 3 * NS_PER_S, 6 * NS_PER_S, 9 * NS_PER_S },
    [SETTLE_FOR_EXIT] = { 5 * NS_PER_S, 30 * NS_PER_S, 40 * NS_PER_S },
};

static struct {
    /* Semaphores, which a signal handler may use. `free` guards the request, and the collector posts it when done. */
    struct semaphore asked, free;
    enum settling settling;
    const struct context *context;
    _Atomic int64_t alive_ns;
    atomic_bool is_closing;
    atomic_bool is_running;
} collector = { .free = { 1 } };

static bool ends_trace(enum settling settling)
{
    return settling == SETTLE_FOR_DETACH || settling == SETTLE_FOR_EXIT;
}

static void answer(enum settling settling, const struct context *context)
{
    if (settling == SETTLE_ENDED) {
        rounds_run();
        return;
    }
    if (settling == SETTLE_FOR_EXIT)
        collector.is_closing = true;
    rounds_settle(PATIENCE[settling], context);
    if (ends_trace(settling))
        timeline_finish();
    diagnostics_send();
    if (settling != SETTLE_CONTEXT && settling != SETTLE_FOR_DETACH)
        uplink_checkpoint(settling == SETTLE_FOR_ABORT ? SIGABRT : 0);
    if (ends_trace(settling))
        collector.is_running = false;
    /* A launch that came during the checkpoint has left its report to us. */
    if (settling == SETTLE_FOR_EXIT) {
        diagnostics_send();
        uplink_flush();
    }
}

static void *collect(void *unused)
{
    thread_is_ours = true;
    /* Not by `is_running`, which the next attach may have set again by now. */
    for (bool has_ended = false; !has_ended;) {
        if (!semaphore_take_before(&collector.asked, clock_monotonic_ns() + ROUND_NS)) {
            rounds_run();
            continue;
        }
        has_ended = ends_trace(collector.settling);
        answer(collector.settling, collector.context);
        semaphore_post(&collector.free);
    }
    return unused;
}

int collector_start(struct failure *why)
{
    collector.alive_ns = clock_monotonic_ns();
    collector.is_running = true;
    int err = thread_start(NULL, "gputrace-count", collect, NULL, why);
    collector.is_running = !err;
    return err;
}

/* The collector may be stuck on a lock that this thread holds, if a signal handler has brought us here. */
static bool wait_for_collector(int64_t deadline_ns)
{
    while (!semaphore_take_before(&collector.free, MIN(deadline_ns, clock_monotonic_ns() + STUCK_NS / 10))) {
        int64_t now_ns = clock_monotonic_ns();
        if (uplink_is_awaited())
            collector.alive_ns = now_ns;
        if (now_ns >= deadline_ns || now_ns - MAX(collector.alive_ns, rounds_alive_ns()) > STUCK_NS)
            return false;
    }
    return true;
}

void collector_settle(enum settling settling, const struct context *context)
{
    int64_t deadline_ns = clock_monotonic_ns() + PATIENCE[settling].total_ns;
    /* A slow daemon may take this long over the last frames. */
    deadline_ns += settling == SETTLE_FOR_EXIT ? settings.stall_ms * NS_PER_MS : 0;
    if (!collector.is_running || !wait_for_collector(deadline_ns))
        return;
    if (collector.is_running) {
        collector.settling = settling;
        collector.context = context;
        collector.alive_ns = clock_monotonic_ns();
        semaphore_post(&collector.asked);
        if (!wait_for_collector(deadline_ns))
            return;
    }
    semaphore_post(&collector.free);
}

bool collector_is_running(void)
{
    return collector.is_running;
}

bool collector_is_closing(void)
{
    return collector.is_closing;
}

static void report_late_launch(void)
{
    static atomic_flag has_sent = ATOMIC_FLAG_INIT;
    diagnostics_add(DIAGNOSTIC(ERROR, .cause = "launches_lost", .count = 1),
                    "kernels or graphs were launched while the process was exiting, and may have no row");
    /* If an exit handler calls _exit next, the last checkpoint must not stand for a whole trace. */
    if (!collector.is_running && !atomic_flag_test_and_set(&has_sent)) {
        diagnostics_send();
        uplink_flush();
    }
}

bool collector_admits_launch(void)
{
    if (collector.is_closing)
        report_late_launch();
    return !collector.is_closing && uplink_number();
}

void collector_end_trace(void)
{
    /* One that is still running is stuck, and the daemon must see the trace as cut short. */
    if (collector.is_running)
        return;
    diagnostics_send();
    uplink_finish();
}

bool collector_pause(void)
{
    return rounds_pause(clock_monotonic_ns() + PAUSE_PATIENCE_NS);
}

void collector_resume(void)
{
    rounds_resume();
}
