/* Sends queued frames to the daemon, gives it up if it stalls or dies, and goes on once it is back. */
#include "injector/uplink.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>

#include "common/macros.h"
#include "injector/delivery.h"
#include "injector/greeting.h"
#include "injector/log.h"
#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/trust.h"
#include "proto/socket.h"

enum {
    /* The daemon has a deep queue of its own, which is not in the program's memory. */
    QUEUE_BYTES = 2 << 20,
};

static const int64_t FIRST_PAUSE_NS = 250 * NS_PER_MS;
static const int64_t LONGEST_PAUSE_NS = 60 * NS_PER_S;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    struct buffer queue;
    struct buffer declarations; /* Kept while the trace may resume. */
    atomic_bool is_open;
    atomic_bool may_resume;
    atomic_bool is_capped;
    atomic_int waiters;
    bool is_sending; /* The thread has frames that come before those in the queue. */
    bool is_broken;
    bool has_thread;
    _Atomic uint32_t number;
    _Atomic uint32_t connection;
    struct failure breakage;
    struct descriptor socket;
} uplink = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };

/* Needs the lock. */
static void hang_up(void)
{
    if (descriptor_is_ours(uplink.socket))
        shutdown(uplink.socket.fd, SHUT_RDWR);
}

/* The daemon sees the connection end early, and marks the trace as cut short. Needs the lock. */
static void give_up(const char *cause)
{
    if (!uplink.is_broken)
        failure_describe(&uplink.breakage, "%s", cause);
    /* A program that was attached did not ask for it, and its output stays its own. */
    if (!uplink.is_broken && settings.mode == MODE_WHOLE)
        log_warn("the trace of process %d ends here, and the program goes on: %s", getpid(), cause);
    uplink.is_broken = true;
    uplink.is_open = false;
    hang_up();
    pthread_cond_broadcast(&uplink.changed);
}

/* Swaps the queue for the spent `frames`. Returns false when there will be no more. */
static bool take_frames(struct buffer *frames)
{
    HOLD(&uplink.lock);
    uplink.is_sending = false;
    pthread_cond_broadcast(&uplink.changed);
    while (uplink.is_open && !uplink.queue.size)
        pthread_cond_wait(&uplink.changed, &uplink.lock);
    struct buffer spent = { .data = frames->data, .capacity = frames->capacity };
    *frames = uplink.queue;
    uplink.queue = spent;
    uplink.is_sending = true;
    pthread_cond_broadcast(&uplink.changed);
    return frames->size && !uplink.is_broken;
}

/* Returns 0 if the daemon has stored it all. */
static int send_frames(void)
{
    AUTO(buffer_release) struct buffer frames = { 0 };
    struct failure why;
    int err = 0;
    while (!err && take_frames(&frames))
        err = delivery_send(uplink.socket, buffer_bytes(&frames), &uplink.is_capped, &why);
    err = err ?: delivery_await_stored(uplink.socket, &uplink.is_capped, &why);
    HOLD(&uplink.lock);
    /* After a refusal, or a failure of our own, another connection would fare no better. */
    uplink.may_resume &= err == -ETIMEDOUT || err == -ECONNRESET || err == -EPIPE;
    if (err)
        give_up(why.message);
    return err;
}

/* Needs the lock. */
static void open_connection(void)
{
    uplink.is_broken = uplink.is_sending = false;
    uplink.connection++;
    uplink.is_open = true;
}

static void close_for_good(void)
{
    descriptor_close(&uplink.socket);
    uplink_disown();
}

/* Returns false if the trace ends meanwhile. */
static bool pause_unconnected(int64_t pause_ns)
{
    int64_t deadline_ns = clock_monotonic_ns() + pause_ns;
    HOLD(&uplink.lock);
    if (uplink.may_resume)
        descriptor_close(&uplink.socket);
    while (uplink.may_resume && condition_wait_until(&uplink.changed, &uplink.lock, deadline_ns))
        ;
    return uplink.may_resume;
}

/* The descriptor is the uplink's from the start, so that the end of the trace can break off the greeting. */
static bool dial(void)
{
    int fd = trust_connect(settings.socket_path, 0, NULL);
    HOLD(&uplink.lock);
    uplink.socket = descriptor_of(fd);
    return fd >= 0 && uplink.may_resume;
}

static bool reopen(void)
{
    HOLD(&uplink.lock);
    uplink.queue.size = 0;
    if (!uplink.may_resume ||
        (uplink.declarations.size && buffer_append(&uplink.queue, uplink.declarations.data, uplink.declarations.size)))
        return false;
    open_connection();
    log_warn("the trace of process %d goes on, after a gap", getpid());
    return true;
}

/* Each greeting makes the pause longer, so that a daemon which fails again and again costs the program little. */
static bool resume(int breakage, int64_t *pause_ns)
{
    while (pause_unconnected(*pause_ns)) {
        if (!dial())
            continue;
        *pause_ns = MIN(4 * *pause_ns, LONGEST_PAUSE_NS);
        int err = greeting_resume(uplink.socket, breakage == -ETIMEDOUT, uplink.breakage.message);
        if (!err || err == -EALREADY)
            return !err && reopen();
    }
    return false;
}

static void *keep_sending(void *unused)
{
    int64_t pause_ns = FIRST_PAUSE_NS;
    for (int err = send_frames(); err && resume(err, &pause_ns);)
        err = send_frames();
    HOLD(&uplink.lock);
    uplink.may_resume = false;
    buffer_release(&uplink.declarations);
    if (uplink.is_broken)
        hang_up();
    return unused;
}

static void begin(struct descriptor socket)
{
    HOLD(&uplink.lock);
    uplink.socket = socket;
    uplink.is_capped = false;
    uplink.may_resume = settings.mode == MODE_WHOLE;
    uplink.number++;
    open_connection();
}

int uplink_start(struct descriptor socket, struct failure *why)
{
    begin(socket);
    int err = thread_start(&uplink.thread, "gputrace-uplink", keep_sending, NULL, why);
    uplink.has_thread = !err;
    if (err)
        close_for_good();
    return err;
}

bool uplink_is_open(void)
{
    return uplink.is_open;
}

uint32_t uplink_number(void)
{
    return uplink.is_open || uplink.may_resume ? uplink.number : 0;
}

uint32_t uplink_connection(void)
{
    return uplink.is_open ? uplink.connection : 0;
}

bool uplink_is_capped(void)
{
    return uplink.is_capped;
}

static void enqueue(const Wire__Envelope *envelope)
{
    int err = uplink.is_open ? frame_append(&uplink.queue, envelope) : 0;
    if (err) {
        uplink.may_resume = false;
        give_up(strerror(-err));
    }
    pthread_cond_broadcast(&uplink.changed);
}

void uplink_send(const Wire__Envelope *envelope)
{
    HOLD(&uplink.lock);
    enqueue(envelope);
}

void uplink_send_on(uint32_t connection, const Wire__Envelope *envelope)
{
    HOLD(&uplink.lock);
    if (connection == uplink.connection)
        enqueue(envelope);
}

void uplink_declare(const Wire__Envelope *envelope)
{
    HOLD(&uplink.lock);
    if (uplink.may_resume && frame_append(&uplink.declarations, envelope))
        uplink.may_resume = false;
    enqueue(envelope);
}

static void wait_for_daemon(void)
{
    uplink.waiters++;
    pthread_cond_wait(&uplink.changed, &uplink.lock);
    uplink.waiters--;
}

bool uplink_is_awaited(void)
{
    return uplink.waiters;
}

void uplink_wait_for_room(void)
{
    HOLD(&uplink.lock);
    while (uplink.is_open && uplink.queue.size > QUEUE_BYTES)
        wait_for_daemon();
}

void uplink_push(void)
{
    HOLD(&uplink.lock);
    if (!uplink.is_open || uplink.is_sending || !uplink.queue.size || !descriptor_is_ours(uplink.socket))
        return;
    ssize_t sent = send(uplink.socket.fd, uplink.queue.data, uplink.queue.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent <= 0)
        return;
    memmove(uplink.queue.data, uplink.queue.data + sent, uplink.queue.size -= sent);
    pthread_cond_broadcast(&uplink.changed);
}

void uplink_flush(void)
{
    HOLD(&uplink.lock);
    while (uplink.is_open && (uplink.is_sending || uplink.queue.size))
        wait_for_daemon();
}

void uplink_checkpoint(int signal)
{
    Wire__ProcessEnd end = WIRE__PROCESS_END__INIT;
    end.has_signal = signal != 0;
    end.signal = signal;
    end.end_ns = clock_epoch_ns();
    uplink_send(&ENVELOPE(CHECKPOINT, checkpoint, &end));
    uplink_flush();
}

void uplink_finish(void)
{
    if (!uplink.has_thread)
        return;
    Wire__ProcessEnd end = WIRE__PROCESS_END__INIT;
    end.end_ns = clock_epoch_ns();
    {
        HOLD(&uplink.lock);
        enqueue(&ENVELOPE(PROCESS_END, process_end, &end));
        if (uplink.is_broken)
            hang_up();
        uplink.is_open = uplink.may_resume = false;
    }
    pthread_join(uplink.thread, NULL);
    uplink.has_thread = false;
}

void uplink_abandon(const char *cause)
{
    HOLD(&uplink.lock);
    give_up(cause);
}

int uplink_close(struct failure *why)
{
    uplink_finish();
    HOLD(&uplink.lock);
    close_for_good();
    buffer_release(&uplink.queue);
    return uplink.is_broken ? FAIL(why, -EPIPE, "its trace was cut short: %.400s", uplink.breakage.message) : 0;
}

void uplink_disown(void)
{
    uplink.is_open = uplink.may_resume = false;
    uplink.socket = (struct descriptor){ 0 };
}
