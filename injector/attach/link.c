/* Finds a daemon, and reads its messages. */
#include "injector/attach/link.h"

#include <errno.h>
#include <string.h>

#include "common/clock.h"
#include "injector/forks.h"
#include "injector/greeting.h"
#include "injector/trust.h"
#include "proto/rendezvous.h"
#include "proto/socket.h"

enum {
    PATIENCE_MS = 1000,
    READ_BYTES = 4096,
    MOST_INPUT_BYTES = 1 << 20,
};

static int dial_private(struct failure *why)
{
    static struct rendezvous place;
    int fd = place.size ? 0 : rendezvous_locate(&place, RENDEZVOUS_SELF);
    fd = fd ?: rendezvous_connect(forks_create_socket, &place, geteuid());
    return fd < 0 ? FAIL(why, fd, "it cannot connect to the private daemon: %s", strerror(-fd)) : fd;
}

int link_dial(const struct link *link, struct failure *why)
{
    return link->path ? trust_connect(link->path, PATIENCE_MS, why) : dial_private(why);
}

static bool is_up(const struct link *link)
{
    return descriptor_is_ours(link->socket);
}

int link_fd(const struct link *link)
{
    return is_up(link) ? link->socket.fd : -1;
}

void link_close(struct link *link, int64_t retry_after_ns)
{
    descriptor_close(&link->socket);
    link->retry_ns = clock_monotonic_ns() + retry_after_ns;
}

void link_tend(struct link *link)
{
    if (is_up(link) || clock_monotonic_ns() < link->retry_ns)
        return;
    int fd = link_dial(link, NULL);
    if (fd < 0)
        return;
    link->socket = descriptor_of(fd);
    link->input.size = 0;
    if (greeting_register(link->socket))
        link_close(link, 0);
}

/* Returns false at the end of the connection, and for input without bound. */
static bool read_input(struct link *link)
{
    uint8_t *room = link->input.size < MOST_INPUT_BYTES ? buffer_reserve(&link->input, READ_BYTES) : NULL;
    ssize_t count = room ? recv(link->socket.fd, room, READ_BYTES, MSG_DONTWAIT) : 0;
    link->input.size += count > 0 ? count : 0;
    return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

Wire__Envelope *link_receive(struct link *link)
{
    if (!is_up(link))
        return NULL;
    bool is_open = read_input(link);
    struct bytes rest = buffer_bytes(&link->input), payload;
    int found = frame_take(&rest, &payload);
    Wire__Envelope *envelope = found > 0 ? envelope_unpack(payload) : NULL;
    if (envelope)
        memmove(link->input.data, rest.data, link->input.size = rest.size);
    /* With a pause, so that a daemon which hangs up at once does not keep us busy. */
    else if (found || !is_open)
        link_close(link, 200 * NS_PER_MS);
    return envelope;
}

void link_send(struct link *link, const Wire__Envelope *envelope)
{
    if (is_up(link) && socket_send(link->socket.fd, envelope, PATIENCE_MS, NULL))
        link_close(link, 0);
}
