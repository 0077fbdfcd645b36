/* In each round: take CUPTI's records, read the slots of ended launches, and send those whose records are all in. */
#include "injector/collector.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <utlist.h>

#include "injector/activity.h"
#include "injector/diagnostics.h"
#include "injector/harvest.h"
#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/timeline/timeline.h"
#include "injector/uplink.h"

static const int64_t ROUND_NS = 10 * NS_PER_MS;
/* Most launches end sooner, and are then sent only once. */
static const int64_t ANNOUNCE_AGE_NS = 20 * NS_PER_MS;
static const int64_t FAULT_CHECK_NS = 250 * NS_PER_MS;
/* A launch that has been queued this long has its warps' positions sent, and again as often. */
static const int64_t POSITIONS_NS = NS_PER_S;
static const int64_t STUCK_NS = 3 * NS_PER_S;
static const int64_t PAUSE_PATIENCE_NS = 5 * NS_PER_S;
/* An ended launch stops waiting for its records when none at all has come for this long. */
static const int64_t RECORD_PATIENCE_NS = 5 * NS_PER_S;
static const int64_t UNKNOWN_RECORD_PATIENCE_NS = 300 * NS_PER_MS;

/* How long settling waits for kernels that show no sign of life, for any kernels, and in all. */
static const struct patience {
    int64_t idle_ns, kernels_ns, total_ns;
} PATIENCE[] = {
    [SETTLE_ENDED] = { 0, 0, 20 * NS_PER_MS },
    [SETTLE_CONTEXT] = { 5 * NS_PER_S, 30 * NS_PER_S, 40 * NS_PER_S },
    [SETTLE_FOR_CHECKPOINT] = { 200 * NS_PER_MS, NS_PER_S, 5 * NS_PER_S },
    [SETTLE_FOR_ABORT] = { 200 * NS_PER_MS, NS_PER_S, 5 * NS_PER_S },
    [SETTLE_FOR_EXIT] = { 5 * NS_PER_S, 30 * NS_PER_S, 40 * NS_PER_S },
};

static struct {
    pthread_mutex_t round_lock; /* Held through each round. */
    struct launch *draining;    /* Ended, with records on their way. */
    uint64_t records_seen;
    int64_t progress_ns;
    int64_t fault_check_ns;
    int64_t positions_ns;

    /* Semaphores, which a signal handler may use. `free` guards the request, and the collector posts it when done. */
    sem_t asked, free;
    enum settling settling;
    const struct context *context;
    _Atomic int64_t alive_ns;
    atomic_bool is_closing;
    atomic_bool is_running;
} collector = { .round_lock = PTHREAD_MUTEX_INITIALIZER };

static bool can_finish(const struct launch *launch, int64_t idle_ns)
{
    if (!launch->is_instrumented || !settings_stream())
        return true;
    if (!launch->is_counted)
        return idle_ns > UNKNOWN_RECORD_PATIENCE_NS;
    /* Workers deliver nothing while the daemon stalls. */
    return launch_is_drained(launch) || idle_ns > RECORD_PATIENCE_NS + settings.stall_ms * NS_PER_MS;
}

static void finish_launches(int64_t idle_ns)
{
    struct launch *finished = NULL, *launch, *next;
    DL_FOREACH_SAFE(collector.draining, launch, next)
        if (can_finish(launch, idle_ns)) {
            DL_DELETE(collector.draining, launch);
            DL_APPEND(finished, launch);
        }
    launches_finish(finished);
    DL_FOREACH_SAFE(finished, launch, next) {
        harvest_report_losses(launch);
        launch_free(launch);
    }
}

/* Returns how long it has been since a launch ended or a record came. */
static int64_t gather(void)
{
    struct launch *ended = launches_take_ended();
    harvest_launches(ended);
    if (ended || collector.records_seen != launches_records_delivered())
        collector.progress_ns = clock_monotonic_ns();
    collector.records_seen = launches_records_delivered();
    DL_CONCAT(collector.draining, ended);
    int64_t idle_ns = clock_monotonic_ns() - collector.progress_ns;
    timeline_send();
    finish_launches(idle_ns);
    collector.alive_ns = clock_monotonic_ns();
    launches_announce(clock_epoch_ns() - ANNOUNCE_AGE_NS);
    diagnostics_send();
    return idle_ns;
}

static bool is_draining(const struct context *context)
{
    const struct launch *launch = collector.draining;
    while (launch && context && launch->context != context)
        launch = launch->next;
    return launch;
}

static void tend_contexts(void)
{
    for (struct context *context = contexts_first(); context; context = context->next) {
        bool is_running = launches_are_running(context);
        if (is_running)
            harvest_check_context(context);
        if (context->is_destroyed && !is_running && !is_draining(context))
            context_strip(context);
    }
    collector.fault_check_ns = clock_monotonic_ns();
}

static void send_positions(const struct context *wanted, int64_t least_age_ns)
{
    for (struct context *context = contexts_first(); context; context = context->next)
        if ((!wanted || context == wanted) && context->positions &&
            launches_linger(context, clock_epoch_ns() - least_age_ns)) {
            harvest_positions(context);
            collector.positions_ns = clock_monotonic_ns();
        }
}

static void close_channels(void)
{
    for (struct context *context = contexts_first(); context; context = context->next)
        if (context->channel)
            channel_close(context->channel);
}

static int64_t run_round(void)
{
    HOLD(&collector.round_lock);
    activity_poll(false);
    int64_t idle_ns = gather();
    if (clock_monotonic_ns() - collector.fault_check_ns > FAULT_CHECK_NS)
        tend_contexts();
    if (clock_monotonic_ns() - collector.positions_ns > POSITIONS_NS)
        send_positions(NULL, POSITIONS_NS);
    if (uplink_is_capped())
        close_channels();
    return idle_ns;
}

static bool has_live_kernels(const struct context *wanted)
{
    for (const struct context *context = contexts_first(); context; context = context->next)
        if ((!wanted || context == wanted) && !context->has_faulted && !context->is_destroyed &&
            launches_are_running(context))
            return true;
    return false;
}

static void give_up_kernels(const struct context *context)
{
    HOLD(&collector.round_lock);
    send_positions(context, 0);
    /* A forced flush would also spoil the records of other contexts' running kernels. */
    if (!context || launches_are_running(context))
        activity_poll(true);
    /* A forced flush gives a record even for a kernel that is still running. */
    diagnostics_add(DIAGNOSTIC(ERROR, .cause = "cupti_silent", .count = launches_abandon(context)),
                    "CUPTI gave no record of these launches, as when another profiler has taken it over");
    gather();
}

/* A launch that is not pending may have faulted too, as in a graph that is only timed. */
static void check_for_faults(const struct context *wanted)
{
    HOLD(&collector.round_lock);
    for (struct context *context = contexts_first(); context; context = context->next)
        if (!wanted || context == wanted)
            harvest_check_context(context);
}

static void settle(struct patience patience, const struct context *context)
{
    check_for_faults(context);
    int64_t start_ns = collector.progress_ns = clock_monotonic_ns();
    while (uplink_is_open() && run_round() < patience.idle_ns && has_live_kernels(context) &&
           clock_monotonic_ns() - start_ns < patience.kernels_ns)
        clock_sleep_ns(NS_PER_MS);
    give_up_kernels(context);
    int64_t deadline_ns = start_ns + (patience.kernels_ns + patience.total_ns) / 2;
    for (; is_draining(context) && clock_monotonic_ns() < deadline_ns; run_round())
        clock_sleep_ns(NS_PER_MS);
    if (is_draining(context))
        finish_launches(INT64_MAX);
}

static void answer(enum settling settling, const struct context *context)
{
    if (settling == SETTLE_ENDED) {
        run_round();
        return;
    }
    if (settling == SETTLE_FOR_EXIT)
        collector.is_closing = true;
    settle(PATIENCE[settling], context);
    if (settling == SETTLE_FOR_EXIT)
        timeline_finish();
    diagnostics_send();
    if (settling != SETTLE_CONTEXT)
        uplink_checkpoint(settling == SETTLE_FOR_ABORT ? SIGABRT : 0);
    if (settling == SETTLE_FOR_EXIT)
        collector.is_running = false;
}

static bool take_before(sem_t *semaphore, int64_t deadline_ns)
{
    struct timespec deadline = clock_timespec(deadline_ns);
    int result;
    while ((result = sem_clockwait(semaphore, CLOCK_MONOTONIC, &deadline)) && errno == EINTR)
        ;
    return result == 0;
}

static void *collect(void *unused)
{
    thread_is_ours = true;
    while (collector.is_running) {
        if (!take_before(&collector.asked, clock_monotonic_ns() + ROUND_NS)) {
            run_round();
            continue;
        }
        answer(collector.settling, collector.context);
        sem_post(&collector.free);
    }
    return unused;
}

int collector_start(struct failure *why)
{
    sem_init(&collector.asked, false, 0);
    sem_init(&collector.free, false, 1);
    collector.is_running = true;
    pthread_t thread;
    int err = thread_start(&thread, "gputrace-count", collect, NULL);
    collector.is_running = !err;
    if (err)
        return FAIL(why, err, "cannot start a thread: %s", strerror(-err));
    pthread_detach(thread);
    return 0;
}

/* The collector may be stuck on a lock that this thread holds, if a signal handler has brought us here. */
static bool wait_for_collector(int64_t deadline_ns)
{
    while (!take_before(&collector.free, MIN(deadline_ns, clock_monotonic_ns() + STUCK_NS / 10))) {
        int64_t now_ns = clock_monotonic_ns();
        if (uplink_is_awaited())
            collector.alive_ns = now_ns;
        if (now_ns >= deadline_ns || now_ns - collector.alive_ns > STUCK_NS)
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
        sem_post(&collector.asked);
        if (!wait_for_collector(deadline_ns))
            return;
    }
    sem_post(&collector.free);
}

bool collector_is_closing(void)
{
    return collector.is_closing;
}

bool collector_admits_launch(void)
{
    if (collector.is_closing)
        diagnostics_add(DIAGNOSTIC(ERROR, .cause = "launches_lost", .count = 1),
                        "kernels or graphs were launched while the process was exiting, and may have no row");
    return !collector.is_closing && uplink_is_open();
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
    struct timespec deadline = clock_timespec(clock_monotonic_ns() + PAUSE_PATIENCE_NS);
    return pthread_mutex_clocklock(&collector.round_lock, CLOCK_MONOTONIC, &deadline) == 0;
}

void collector_resume(void)
{
    pthread_mutex_unlock(&collector.round_lock);
}
