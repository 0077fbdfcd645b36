/* In each round: take CUPTI's records, read the slots of ended launches, and send those whose records are all in. */
#include "injector/collector.h"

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
static const int64_t FAULT_CHECK_NS = 250 * NS_PER_MS;
/* How long settling waits for kernels that show no sign of life, and for any. */
static const int64_t KERNEL_PATIENCE_NS = 5 * NS_PER_S;
static const int64_t SETTLE_PATIENCE_NS = 30 * NS_PER_S;
/* An ended launch stops waiting for its records when none at all has come for this long. */
static const int64_t RECORD_PATIENCE_NS = 5 * NS_PER_S;
static const int64_t UNKNOWN_RECORD_PATIENCE_NS = 300 * NS_PER_MS;

static struct {
    pthread_mutex_t round_lock; /* Held through each round. */
    struct launch *draining;    /* Ended, with records on their way. */
    uint64_t records_seen;
    int64_t progress_ns;
    int64_t fault_check_ns;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_asked;
    const struct context *asked_context;
    uint64_t answers;
} collector = { .round_lock = PTHREAD_MUTEX_INITIALIZER,
                .lock = PTHREAD_MUTEX_INITIALIZER,
                .changed = PTHREAD_COND_INITIALIZER };

static bool can_finish(const struct launch *launch, int64_t idle_ns)
{
    if (!launch->is_instrumented || !settings_collect(COLLECT_ACCESSES))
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

static int64_t run_round(void)
{
    HOLD(&collector.round_lock);
    activity_poll(false);
    int64_t idle_ns = gather();
    if (clock_monotonic_ns() - collector.fault_check_ns > FAULT_CHECK_NS)
        tend_contexts();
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
    /* A forced flush would also spoil the records of other contexts' running kernels. */
    if (!context || launches_are_running(context))
        activity_poll(true);
    launches_abandon(context);
    gather();
}

static void settle(const struct context *context)
{
    int64_t deadline_ns = clock_monotonic_ns() + SETTLE_PATIENCE_NS;
    collector.progress_ns = clock_monotonic_ns();
    while (uplink_is_open() && run_round() < KERNEL_PATIENCE_NS && has_live_kernels(context) &&
           clock_monotonic_ns() < deadline_ns)
        clock_sleep_ns(NS_PER_MS);
    give_up_kernels(context);
    for (deadline_ns += RECORD_PATIENCE_NS; is_draining(context) && clock_monotonic_ns() < deadline_ns; run_round())
        clock_sleep_ns(NS_PER_MS);
    if (is_draining(context))
        finish_launches(INT64_MAX);
}

static bool wait_for_request(const struct context **context)
{
    HOLD(&collector.lock);
    if (!collector.is_asked)
        condition_wait_until(&collector.changed, &collector.lock, clock_monotonic_ns() + ROUND_NS);
    *context = collector.asked_context;
    return collector.is_asked;
}

static void answer_request(void)
{
    HOLD(&collector.lock);
    collector.is_asked = false;
    collector.answers++;
    pthread_cond_broadcast(&collector.changed);
}

static void *collect(void *unused)
{
    thread_is_ours = true;
    for (;;) {
        const struct context *context;
        bool is_asked = wait_for_request(&context);
        if (!is_asked) {
            run_round();
            continue;
        }
        settle(context);
        if (!context)
            timeline_finish();
        answer_request();
        if (!context)
            return unused;
    }
}

int collector_start(struct failure *why)
{
    pthread_t thread;
    int err = thread_start(&thread, "gputrace-count", collect, NULL);
    if (err)
        return FAIL(why, err, "cannot start a thread: %s", strerror(-err));
    pthread_detach(thread);
    return 0;
}

bool collector_settle(const struct context *context)
{
    static bool has_stopped;
    int64_t deadline_ns = clock_monotonic_ns() + SETTLE_PATIENCE_NS + 2 * RECORD_PATIENCE_NS;
    HOLD(&collector.lock);
    while (collector.is_asked)
        if (!condition_wait_until(&collector.changed, &collector.lock, deadline_ns))
            return false;
    if (has_stopped)
        return true;
    has_stopped = !context;
    collector.is_asked = true;
    collector.asked_context = context;
    pthread_cond_broadcast(&collector.changed);
    for (uint64_t answers = collector.answers; answers == collector.answers;)
        if (!condition_wait_until(&collector.changed, &collector.lock, deadline_ns))
            return false;
    return true;
}

bool collector_pause(void)
{
    struct timespec deadline = clock_timespec(clock_monotonic_ns() + KERNEL_PATIENCE_NS);
    return pthread_mutex_clocklock(&collector.round_lock, CLOCK_MONOTONIC, &deadline) == 0;
}

void collector_resume(void)
{
    pthread_mutex_unlock(&collector.round_lock);
}
