/* A launch is sent as finished once it has ended, its slot has been read, and its records are all in. */
#include "injector/rounds.h"

#include <utlist.h>

#include "injector/activity.h"
#include "injector/diagnostics.h"
#include "injector/harvest.h"
#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/timeline/timeline.h"
#include "injector/uplink.h"

/* Most launches end sooner, and are then sent only once. */
static const int64_t ANNOUNCE_AGE_NS = 20 * NS_PER_MS;
static const int64_t FAULT_CHECK_NS = 250 * NS_PER_MS;
/* An ended launch stops waiting for its records when none at all has come for this long. */
static const int64_t RECORD_PATIENCE_NS = 5 * NS_PER_S;
static const int64_t UNKNOWN_RECORD_PATIENCE_NS = 300 * NS_PER_MS;

static struct {
    pthread_mutex_t lock;    /* Held through each round. */
    struct launch *draining; /* Ended, with records on their way. */
    uint64_t records_seen;
    int64_t progress_ns;
    int64_t fault_check_ns;
    _Atomic int64_t alive_ns;
} rounds = { .lock = PTHREAD_MUTEX_INITIALIZER };

static bool can_finish(const struct launch *launch, int64_t idle_ns)
{
    if (!launch->is_instrumented || !settings_stream())
        return true;
    /* Workers deliver nothing while the daemon stalls. */
    if (idle_ns > RECORD_PATIENCE_NS + settings.stall_ms * NS_PER_MS)
        return true;
    if (launch->is_counted)
        return launch_is_drained(launch);
    /* On a busy machine, silence may only mean that the workers have not run. */
    const struct channel *channel = launch->context->channel;
    return idle_ns > UNKNOWN_RECORD_PATIENCE_NS && (!channel || channel_caught_up_ns(channel) > rounds.progress_ns);
}

/* Those of the context, or with NULL of all. */
static void finish_launches(const struct context *context, int64_t idle_ns)
{
    struct launch *finished = NULL, *launch, *next;
    DL_FOREACH_SAFE(rounds.draining, launch, next)
        if ((!context || launch->context == context) && can_finish(launch, idle_ns)) {
            DL_DELETE(rounds.draining, launch);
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
    if (ended || rounds.records_seen != launches_records_delivered())
        rounds.progress_ns = clock_monotonic_ns();
    rounds.records_seen = launches_records_delivered();
    DL_CONCAT(rounds.draining, ended);
    int64_t idle_ns = clock_monotonic_ns() - rounds.progress_ns;
    timeline_send();
    finish_launches(NULL, idle_ns);
    rounds.alive_ns = clock_monotonic_ns();
    launches_announce(clock_epoch_ns() - ANNOUNCE_AGE_NS);
    diagnostics_send();
    return idle_ns;
}

static bool is_draining(const struct context *context)
{
    const struct launch *launch = rounds.draining;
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
    rounds.fault_check_ns = clock_monotonic_ns();
}

static void fetch_wanted_positions(void)
{
    for (struct context *context = contexts_first(); context; context = context->next)
        if (context->positions && positions_need_fetch(context->positions))
            harvest_positions(context);
}

static void fetch_last_positions(const struct context *wanted)
{
    for (struct context *context = contexts_first(); context; context = context->next)
        if ((!wanted || context == wanted) && launches_linger(context, INT64_MAX))
            harvest_positions(context);
}

static void close_channels(void)
{
    for (struct context *context = contexts_first(); context; context = context->next)
        if (context->channel)
            channel_close(context->channel);
}

int64_t rounds_run(void)
{
    HOLD(&rounds.lock);
    activity_poll(false);
    int64_t idle_ns = gather();
    if (clock_monotonic_ns() - rounds.fault_check_ns > FAULT_CHECK_NS)
        tend_contexts();
    fetch_wanted_positions();
    /* In every round, since a context may be equipped after the cap was reached. */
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
    HOLD(&rounds.lock);
    fetch_last_positions(context);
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
    HOLD(&rounds.lock);
    for (struct context *context = contexts_first(); context; context = context->next)
        if (!wanted || context == wanted)
            harvest_check_context(context);
}

void rounds_settle(struct patience patience, const struct context *context)
{
    check_for_faults(context);
    int64_t start_ns = rounds.progress_ns = clock_monotonic_ns();
    while (uplink_is_open() && rounds_run() < patience.idle_ns && has_live_kernels(context) &&
           clock_monotonic_ns() - start_ns < patience.kernels_ns)
        clock_sleep_ns(NS_PER_MS);
    give_up_kernels(context);
    int64_t deadline_ns = start_ns + (patience.kernels_ns + patience.total_ns) / 2;
    for (; is_draining(context) && clock_monotonic_ns() < deadline_ns; rounds_run())
        clock_sleep_ns(NS_PER_MS);
    if (is_draining(context))
        finish_launches(context, INT64_MAX);
}

int64_t rounds_alive_ns(void)
{
    return rounds.alive_ns;
}

bool rounds_pause(int64_t deadline_ns)
{
    return mutex_lock_before(&rounds.lock, deadline_ns);
}

void rounds_resume(void)
{
    pthread_mutex_unlock(&rounds.lock);
}
