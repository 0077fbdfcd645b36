/* Starts and stops the parts of a trace in order. Only attachment_tidy calls the driver. */
#include "injector/attach/attachment.h"

#include <string.h>

#include "injector/activity.h"
#include "injector/attach/sweep.h"
#include "injector/attach/watch.h"
#include "injector/catalogue/functions.h"
#include "injector/collector.h"
#include "injector/diagnostics.h"
#include "injector/endings.h"
#include "injector/greeting.h"
#include "injector/launches.h"
#include "injector/recording.h"
#include "injector/rivals.h"
#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/timeline/timeline.h"
#include "injector/uplink.h"

/* After a late subscription, for calls that were under way to end, and for captures and modules to show themselves. */
static const int64_t FIRST_LOOK_NS = 100 * NS_PER_MS;
static const int64_t CALL_PATIENCE_NS = 3 * NS_PER_S;
static const int64_t EXIT_PATIENCE_NS = 30 * NS_PER_S;
static const int64_t SWEEP_RETRY_NS = 100 * NS_PER_MS;

enum state {
    STATE_FREE,
    STATE_TRACING,
    STATE_ENDING, /* The trace is over, but a call or the collector may still use what belongs to it. */
};

static struct {
    /* It reports an error where a signal handler calls exit on the thread that holds it. */
    pthread_mutex_t lock;
    enum state state;
    atomic_bool is_frozen;
    bool turns_rivals_away;
    _Atomic int64_t sweep_due_ns; /* 0 if there is nothing to sweep. */
    int64_t sweep_retry_ns;
} attachment = { .lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP };

static int start_watch(struct failure *why)
{
    int err = watch_start(why);
    attachment.turns_rivals_away |= !err;
    return err;
}

int attachment_prepare(struct failure *why)
{
    HOLD(&attachment.lock);
    return start_watch(why);
}

/* Frees the host's side of the last trace, unless something may still use it. */
static void retire_trace(void)
{
    if (attachment.state != STATE_ENDING || !recording_wait_for_calls(0))
        return;
    collector_settle(SETTLE_FOR_DETACH, NULL);
    if (collector_is_running())
        return;
    activity_stop();
    contexts_end_trace();
    launches_forget();
    functions_end_trace();
    kernels_forget();
    attachment.state = STATE_FREE;
    attachment.sweep_retry_ns = SWEEP_RETRY_NS;
    attachment.sweep_due_ns = clock_monotonic_ns();
}

static int check_free(struct failure *why)
{
    if (attachment.is_frozen)
        return FAIL(why, -ESHUTDOWN, "it is exiting");
    retire_trace();
    if (attachment.state == STATE_ENDING)
        return FAIL(why, -EBUSY, "it is still in a CUDA call of the last attach: try again once that has returned");
    return attachment.state == STATE_TRACING ? FAIL(why, -EBUSY, "it is already attached") : 0;
}

static int take_cupti(struct failure *why)
{
    if (watch_is_on())
        return 0;
    int err = start_watch(why);
    if (err == -EBUSY)
        return FAIL(why, err,
                    "another profiler in it holds CUPTI, as torch.profiler may even after it has stopped: "
                    "attach to a run that does not use that");
    if (!err)
        clock_sleep_ns(FIRST_LOOK_NS);
    return err;
}

static int open_uplink(const char *token, struct descriptor *connection, struct failure *why)
{
    free(settings.session_token);
    settings.session_token = strdup(token);
    int err = settings.session_token ? greeting_send(*connection, why) : FAIL(why, -ENOMEM, "it is out of memory");
    if (err)
        return err;
    /* With no uplink, this drops those that arose between traces. */
    diagnostics_send();
    err = uplink_start(*connection, why);
    *connection = (struct descriptor){ 0 };
    return err;
}

static int start_parts(struct failure *why)
{
    devices_send();
    modules_report();
    int err = activity_start(why) ?: timeline_start(why) ?: collector_start(why);
    if (err) {
        diagnostics_add(DIAGNOSTIC(ERROR, .cause = "no_cupti", .count = 1), "%s", why->message);
        diagnostics_send();
        uplink_close(NULL);
        return err;
    }
    recording_open();
    /* CUPTI has set exit handlers by now, and ours must run before them. */
    endings_watch_exit();
    return 0;
}

int attachment_begin(struct selection *selection, const char *token, struct descriptor connection, struct failure *why)
{
    AUTO(descriptor_close) struct descriptor own = connection;
    HOLD(&attachment.lock);
    int err = check_free(why) ?: take_cupti(why);
    if (err) {
        selection_release(selection);
        return err;
    }
    selection_release(&settings.selection);
    settings.selection = *selection;
    attachment.sweep_due_ns = 0;
    endings_watch();
    err = open_uplink(token, &own, why) ?: start_parts(why);
    attachment.state = err ? STATE_ENDING : STATE_TRACING;
    retire_trace();
    return err;
}

/* At once, since a call that is blocked may put off the rest for long. */
static void stop_streams_and_records(void)
{
    activity_stop();
    for (struct context *context = contexts_first(); context; context = context->next)
        if (context->channel)
            channel_retire(context->channel);
}

int attachment_end(struct failure *why)
{
    HOLD(&attachment.lock);
    if (attachment.is_frozen)
        return FAIL(why, -ESHUTDOWN, "it is exiting");
    activity_note_recording_ends();
    recording_close();
    recording_wait_for_calls(clock_monotonic_ns() + CALL_PATIENCE_NS);
    collector_settle(SETTLE_FOR_DETACH, NULL);
    if (collector_is_running())
        uplink_abandon("the thread that collects its results was held up");
    else
        stop_streams_and_records();
    int err = uplink_close(why);
    attachment.state = STATE_ENDING;
    retire_trace();
    return err;
}

void attachment_tend(void)
{
    if (pthread_mutex_trylock(&attachment.lock))
        return;
    if (!attachment.is_frozen)
        retire_trace();
    /* Not in the sweep, where waiting for the loader's lock could hang the program. */
    bool admits_rivals = attachment.turns_rivals_away && !watch_is_on() && !attachment.is_frozen;
    attachment.turns_rivals_away &= !admits_rivals;
    pthread_mutex_unlock(&attachment.lock);
    if (admits_rivals)
        rivals_admit();
}

static void sweep(void)
{
    thread_is_ours = true;
    enum sweep outcome = sweep_run();
    thread_is_ours = false;
    if (outcome == SWEEP_NOT_TRIED)
        return;
    /* Ever more rarely, since a program whose kernels never end pays for each try. */
    attachment.sweep_retry_ns *= 4;
    attachment.sweep_due_ns = outcome == SWEEP_DONE ? 0 : clock_monotonic_ns() + attachment.sweep_retry_ns;
}

static bool is_sweep_due(void)
{
    int64_t due_ns = attachment.sweep_due_ns;
    return due_ns && clock_monotonic_ns() >= due_ns && !attachment.is_frozen;
}

void attachment_tidy(void)
{
    if (!is_sweep_due() || pthread_mutex_trylock(&attachment.lock))
        return;
    if (is_sweep_due())
        sweep();
    pthread_mutex_unlock(&attachment.lock);
}

void attachment_freeze(void)
{
    if (!atomic_exchange(&attachment.is_frozen, true) &&
        mutex_lock_before(&attachment.lock, clock_monotonic_ns() + EXIT_PATIENCE_NS))
        pthread_mutex_unlock(&attachment.lock);
}
