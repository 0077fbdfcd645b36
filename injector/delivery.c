/* Listens while it waits, since a daemon that holds us back says so every second. */
#include "injector/delivery.h"

#include <errno.h>
#include <poll.h>

#include "common/clock.h"
#include "common/macros.h"
#include "injector/settings.h"
#include "proto/socket.h"

/* A longer sleep than was asked for means that the process was suspended, which is not the daemon's fault. */
static const int64_t LONGEST_SLEEP_NS = 250 * NS_PER_MS;

struct delivery {
    struct descriptor socket;
    atomic_bool *is_capped;
    bool is_stored;
    int64_t stall_ns;   /* How long we have waited since the daemon last took some bytes. */
    int64_t silence_ns; /* Since that, or since it last said something. */
};

static int read_messages(struct delivery *delivery, struct failure *why)
{
    int err = descriptor_check(delivery->socket, why);
    if (err)
        return err;
    while (!delivery->is_stored && poll(&(struct pollfd){ .fd = delivery->socket.fd, .events = POLLIN }, 1, 0) > 0) {
        AUTO(envelope_free) Wire__Envelope *message = NULL;
        err = socket_receive(delivery->socket.fd, SOCKET_ANY_KIND, &message, settings.silence_ms, why);
        if (err)
            return err;
        delivery->silence_ns = 0;
        delivery->is_stored = message->body_case == WIRE__ENVELOPE__BODY_STORED;
        if (message->body_case == WIRE__ENVELOPE__BODY_CAPPED)
            *delivery->is_capped = true;
    }
    return 0;
}

static int wait_for(struct delivery *delivery, short events, struct failure *why)
{
    int64_t left_ns =
        MIN(settings.silence_ms * NS_PER_MS - delivery->silence_ns, settings.stall_ms * NS_PER_MS - delivery->stall_ns);
    if (left_ns <= 0)
        return FAIL(why, -ETIMEDOUT, "gputraced does not answer");
    int64_t start_ns = clock_monotonic_ns();
    struct timespec timeout = clock_timespec(MIN(left_ns, LONGEST_SLEEP_NS));
    ppoll(&(struct pollfd){ .fd = delivery->socket.fd, .events = events }, 1, &timeout, NULL);
    int64_t waited_ns = clock_monotonic_ns() - start_ns;
    delivery->stall_ns += MIN(waited_ns, LONGEST_SLEEP_NS);
    delivery->silence_ns += MIN(waited_ns, LONGEST_SLEEP_NS);
    return 0;
}

static int send_or_wait(struct delivery *delivery, struct bytes *rest, struct failure *why)
{
    int err = socket_send_some(delivery->socket.fd, rest, 0);
    if (err == -ETIMEDOUT)
        return wait_for(delivery, POLLIN | POLLOUT, why);
    /* A daemon that has hung up may have left its reason. */
    if (err)
        return read_messages(delivery, why) ?: socket_describe_error(why, err);
    delivery->stall_ns = delivery->silence_ns = 0;
    return 0;
}

int delivery_send(struct descriptor socket, struct bytes frames, atomic_bool *is_capped, struct failure *why)
{
    struct delivery delivery = { .socket = socket, .is_capped = is_capped };
    int err = 0;
    while (!err && frames.size)
        err = read_messages(&delivery, why) ?: send_or_wait(&delivery, &frames, why);
    return err;
}

int delivery_await_stored(struct descriptor socket, atomic_bool *is_capped, struct failure *why)
{
    struct delivery delivery = { .socket = socket, .is_capped = is_capped };
    int err = 0;
    while (!err && !delivery.is_stored)
        err = wait_for(&delivery, POLLIN, why) ?: read_messages(&delivery, why);
    return err;
}
