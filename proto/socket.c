/* Talks to the daemon with calls that never block, and waits between them in poll, where there is a deadline. */
#include "proto/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "common/clock.h"
#include "common/macros.h"

#define NO_DEADLINE INT64_MAX

int64_t socket_deadline_after(int timeout_ms)
{
    return timeout_ms < 0 ? NO_DEADLINE : clock_monotonic_ns() + timeout_ms * NS_PER_MS;
}

/* Called after a call has failed. Returns 0 once it is worth making again, or else why not. */
static int wait_to_retry(int fd, short events, int64_t deadline_ns)
{
    if (errno != EAGAIN && errno != EINTR)
        return -errno;
    int64_t left_ns = deadline_ns - clock_monotonic_ns();
    if (left_ns <= 0)
        return -ETIMEDOUT;
    struct pollfd watched = { .fd = fd, .events = events };
    struct timespec left = clock_timespec(left_ns);
    if (ppoll(&watched, 1, deadline_ns == NO_DEADLINE ? NULL : &left, NULL) < 0 && errno != EINTR)
        return -errno;
    return 0;
}

int socket_address_fill(struct sockaddr_un *address, const char *path, struct failure *why)
{
    *address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    size_t length = strlen(path);
    if (!length)
        return FAIL(why, -ENOENT, "the socket's path is empty");
    if (length >= sizeof address->sun_path)
        return FAIL(why, -ENAMETOOLONG, "a socket's path can be at most %zu bytes long, which %s is not",
                    sizeof address->sun_path - 1, path);
    memcpy(address->sun_path, path, length);
    return 0;
}

int socket_create(int flags)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

int socket_peer(int fd, struct ucred *out)
{
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, out, &(socklen_t){ sizeof *out }) == 0 ? 0 : -errno;
}

/* A Unix socket connects at once unless the listener's backlog is full. That wait obeys the send timeout, not poll. */
static int connect_before(int fd, const struct sockaddr_un *address, int64_t deadline_ns)
{
    for (;;) {
        if (deadline_ns != NO_DEADLINE) {
            struct timespec left = clock_timespec(MAX(deadline_ns - clock_monotonic_ns(), NS_PER_US));
            struct timeval timeout = { .tv_sec = left.tv_sec, .tv_usec = left.tv_nsec / NS_PER_US };
            if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout))
                return -errno;
        }
        if (!connect(fd, (const struct sockaddr *)address, sizeof *address))
            return 0;
        if (errno != EINTR)
            return errno == EAGAIN ? -ETIMEDOUT : -errno;
    }
}

int socket_connect_with(socket_maker *make, const char *path, int timeout_ms, struct failure *why)
{
    struct sockaddr_un address;
    int err = socket_address_fill(&address, path, why);
    if (err)
        return err;
    int fd = make(0);
    err = fd < 0 ? -errno : connect_before(fd, &address, socket_deadline_after(timeout_ms));
    if (!err)
        return fd;
    close_auto(&fd);
    return FAIL(why, err, "cannot connect to gputraced at %s: %s", path, strerror(-err));
}

int socket_connect(const char *path, int timeout_ms, struct failure *why)
{
    return socket_connect_with(socket_create, path, timeout_ms, why);
}

int socket_send_some(int fd, struct bytes *rest, int timeout_ms)
{
    int64_t deadline_ns = socket_deadline_after(timeout_ms);
    while (rest->size) {
        ssize_t sent = send(fd, rest->data, rest->size, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0) {
            *rest = (struct bytes){ rest->data + sent, rest->size - (size_t)sent };
            break;
        }
        int err = wait_to_retry(fd, POLLOUT, deadline_ns);
        if (err)
            return err;
    }
    return 0;
}

int socket_describe_error(struct failure *why, int err)
{
    if (err == -EPIPE || err == -ECONNRESET)
        return FAIL(why, err, "gputraced closed the connection");
    if (err == -ETIMEDOUT)
        return FAIL(why, err, "gputraced does not answer");
    if (err == -EBADMSG)
        return FAIL(why, err, "the answer is not in gputraced's protocol");
    return FAIL(why, err, "cannot talk to gputraced: %s", strerror(-err));
}

int socket_send_bytes(int fd, struct bytes bytes, int timeout_ms, struct failure *why)
{
    while (bytes.size) {
        int err = socket_send_some(fd, &bytes, timeout_ms);
        if (err)
            return socket_describe_error(why, err);
    }
    return 0;
}

int socket_send(int fd, const Wire__Envelope *envelope, int timeout_ms, struct failure *why)
{
    AUTO(buffer_release) struct buffer frame = { 0 };
    int err = frame_append(&frame, envelope);
    return err ? socket_describe_error(why, err) : socket_send_bytes(fd, buffer_bytes(&frame), timeout_ms, why);
}

static int receive_exactly(int fd, uint8_t *data, size_t size, int64_t deadline_ns)
{
    for (size_t filled = 0; filled < size;) {
        ssize_t received = recv(fd, data + filled, size - filled, MSG_DONTWAIT);
        if (!received)
            return -ECONNRESET;
        int err = received < 0 ? wait_to_retry(fd, POLLIN, deadline_ns) : 0;
        if (err)
            return err;
        filled += (size_t)MAX(received, 0);
    }
    return 0;
}

/* Reads no further than the frame's end, so that the caller need keep no buffer between calls. */
static int receive_envelope(int fd, Wire__Envelope **out, int64_t deadline_ns)
{
    uint8_t header[FRAME_HEADER_BYTES];
    int err = receive_exactly(fd, header, sizeof header, deadline_ns);
    if (err)
        return err;
    int size = frame_payload_size(header);
    if (size < 0)
        return -EBADMSG;
    AUTO(free) uint8_t *payload = malloc((size_t)size + 1);
    if (!payload)
        return -ENOMEM;
    err = receive_exactly(fd, payload, (size_t)size, deadline_ns);
    if (err)
        return err;
    *out = envelope_unpack((struct bytes){ payload, (size_t)size });
    return *out ? 0 : -EBADMSG;
}

int socket_receive(int fd, Wire__Envelope__BodyCase expected, Wire__Envelope **out, int timeout_ms, struct failure *why)
{
    int64_t deadline_ns = socket_deadline_after(timeout_ms);
    do {
        AUTO(envelope_free) Wire__Envelope *envelope = NULL;
        int err = receive_envelope(fd, &envelope, deadline_ns);
        if (err)
            return socket_describe_error(why, err);
        if (envelope->body_case == expected ||
            (expected == SOCKET_ANY_KIND && envelope->body_case != WIRE__ENVELOPE__BODY_REFUSAL)) {
            *out = TAKE(envelope);
            return 0;
        }
        if (envelope->body_case == WIRE__ENVELOPE__BODY_REFUSAL)
            return FAIL(why, -ECONNREFUSED, "%s", envelope->refusal->message);
    } while (clock_monotonic_ns() < deadline_ns);
    return socket_describe_error(why, -ETIMEDOUT);
}
