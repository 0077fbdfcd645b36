/* Sends queued frames to the daemon, and gives it up if it stalls. */
#include "injector/uplink.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "injector/settings.h"
#include "injector/threads.h"
#include "proto/socket.h"

enum {
    /* The daemon has a deep queue of its own, which is not in the program's memory. */
    QUEUE_BYTES = 2 << 20,
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    struct buffer queue;
    atomic_bool is_open;
    atomic_bool is_capped;
    atomic_int waiters;
    bool is_sending; /* The thread has frames that come before those in the queue. */
    bool is_broken;
    bool has_thread;
    _Atomic uint32_t number;
    struct failure breakage;
    int fd;
} uplink = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .fd = -1 };

/* The daemon sees the connection end early, and marks the trace as cut short. Needs the lock. */
static void give_up(const char *cause)
{
    if (!uplink.is_broken)
        failure_describe(&uplink.breakage, "%s", cause);
    /* A program that was attached did not ask for it, and its output stays its own. */
    if (!uplink.is_broken && settings.mode == MODE_WHOLE)
        dprintf(STDERR_FILENO, "gputrace: the trace of process %d ends here, and the program goes on: %s\n", getpid(),
                cause);
    uplink.is_broken = true;
    uplink.is_open = false;
    shutdown(uplink.fd, SHUT_RDWR);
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

/* Until the process ends, the daemon sends nothing else but a refusal. */
static int listen_for_cap(struct failure *why)
{
    if (poll(&(struct pollfd){ .fd = uplink.fd, .events = POLLIN }, 1, 0) <= 0)
        return 0;
    AUTO(envelope_free) Wire__Envelope *capped = NULL;
    int err = socket_receive(uplink.fd, WIRE__ENVELOPE__BODY_CAPPED, &capped, settings.stall_ms, why);
    uplink.is_capped = !err;
    return err;
}

static void *send_frames(void *unused)
{
    AUTO(buffer_release) struct buffer frames = { 0 };
    AUTO(envelope_free) Wire__Envelope *answer = NULL;
    struct failure why;
    int err = 0;
    while (!err && take_frames(&frames))
        err = listen_for_cap(&why) ?: socket_send_bytes(uplink.fd, buffer_bytes(&frames), settings.stall_ms, &why);
    if (err || socket_receive(uplink.fd, WIRE__ENVELOPE__BODY_STORED, &answer, settings.stall_ms, &why)) {
        HOLD(&uplink.lock);
        give_up(why.message);
    }
    return unused;
}

static void begin(int fd)
{
    HOLD(&uplink.lock);
    uplink.fd = fd;
    uplink.is_broken = uplink.is_sending = false;
    uplink.is_capped = false;
    uplink.number++;
    uplink.is_open = true;
}

int uplink_start(int fd, struct failure *why)
{
    begin(fd);
    int err = thread_start(&uplink.thread, "gputrace-uplink", send_frames, NULL);
    uplink.has_thread = !err;
    if (!err)
        return 0;
    uplink_disown();
    return FAIL(why, err, "cannot start a thread: %s", strerror(-err));
}

bool uplink_is_open(void)
{
    return uplink.is_open;
}

uint32_t uplink_number(void)
{
    return uplink.is_open ? uplink.number : 0;
}

bool uplink_is_capped(void)
{
    return uplink.is_capped;
}

static void enqueue(const Wire__Envelope *envelope)
{
    int err = uplink.is_open ? frame_append(&uplink.queue, envelope) : 0;
    if (err)
        give_up(strerror(-err));
    pthread_cond_broadcast(&uplink.changed);
}

void uplink_send(const Wire__Envelope *envelope)
{
    HOLD(&uplink.lock);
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
    if (!uplink.is_open || uplink.is_sending || !uplink.queue.size)
        return;
    ssize_t sent = send(uplink.fd, uplink.queue.data, uplink.queue.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0)
        memmove(uplink.queue.data, uplink.queue.data + sent, uplink.queue.size -= sent);
}

void uplink_checkpoint(int signal)
{
    Wire__ProcessEnd end = WIRE__PROCESS_END__INIT;
    end.has_signal = signal != 0;
    end.signal = signal;
    end.end_ns = clock_epoch_ns();
    HOLD(&uplink.lock);
    enqueue(&ENVELOPE(CHECKPOINT, checkpoint, &end));
    while (uplink.is_open && (uplink.is_sending || uplink.queue.size))
        wait_for_daemon();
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
        uplink.is_open = false;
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
    uplink_disown();
    buffer_release(&uplink.queue);
    return uplink.is_broken ? FAIL(why, -EPIPE, "its trace was cut short: %.400s", uplink.breakage.message) : 0;
}

void uplink_disown(void)
{
    uplink.is_open = false;
    /* In this order, since another thread may fork at any moment. */
    AUTO(close) int fd = uplink.fd;
    uplink.fd = -1;
}
