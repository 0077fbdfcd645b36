/* Every wait is a series of silences, each of which a message from the daemon must end. */
#include "client/daemon_wait.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>

#include "client/child_wait.h"
#include "common/clock.h"
#include "common/macros.h"

#define SILENCE_NS (5 * NS_PER_S)

enum {
    /* systemd takes connections while the old daemon stores what it has, and nobody answers until the new one runs. */
    RESTART_SILENCE_MS = 15000
};

/* The injector's setting can only make it longer, since a busy daemon speaks just once a second. */
static int silence_ms(void)
{
    return (int)(MAX(child_patience_ns("GPUTRACE_STALL_MS", SILENCE_NS), SILENCE_NS) / NS_PER_MS);
}

/* Returns whether the daemon is a child of this process. Nobody else would know to continue that. */
static bool continue_own_daemon(int fd)
{
    struct ucred daemon;
    siginfo_t stop = { 0 };
    if (socket_peer(fd, &daemon) != 0 || waitid(P_PID, daemon.pid, &stop, WSTOPPED | WEXITED | WNOHANG | WNOWAIT) != 0)
        return false;
    if (stop.si_code == CLD_STOPPED)
        kill(daemon.pid, SIGCONT);
    return true;
}

static int describe_silence(int silent_ms, struct failure *why)
{
    return FAIL(why, DAEMON_IS_FROZEN,
                "gputraced has been silent for %d s, as if it were stopped; continue or restart it", silent_ms / 1000);
}

int daemon_check_silence(int fd, int64_t asked_ns, struct failure *why)
{
    if (continue_own_daemon(fd) || clock_monotonic_ns() - asked_ns < silence_ms() * NS_PER_MS)
        return 0;
    /* This process may be the one that was held up. */
    return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) == 0 ? describe_silence(silence_ms(), why) : 0;
}

/* Returns the events that came, or an error. */
static int await_events(int fd, short events, int silent_ms, int64_t deadline_ns, struct failure *why)
{
    struct pollfd watched = { .fd = fd, .events = events };
    while (clock_monotonic_ns() < deadline_ns) {
        bool is_own = continue_own_daemon(fd);
        int count = poll(&watched, 1, silent_ms);
        if (count > 0)
            return watched.revents;
        if (count < 0 && errno != EINTR)
            return socket_describe_error(why, -errno);
        if (count == 0 && !is_own)
            return describe_silence(silent_ms, why);
    }
    return socket_describe_error(why, -ETIMEDOUT);
}

int daemon_await(int fd, Wire__Envelope__BodyCase expected, Wire__Envelope **out, int busy_ms, struct failure *why)
{
    int silent_ms = MAX(silence_ms(), expected == WIRE__ENVELOPE__BODY_WELCOME ? RESTART_SILENCE_MS : 0);
    for (int64_t deadline_ns = socket_deadline_after(busy_ms);;) {
        AUTO(envelope_free) Wire__Envelope *message = NULL;
        int events = await_events(fd, POLLIN, silent_ms, deadline_ns, why);
        int err = events < 0 ? events : socket_receive(fd, SOCKET_ANY_KIND, &message, silence_ms(), why);
        if (err)
            return err;
        if (message->body_case == expected) {
            *out = TAKE(message);
            return 0;
        }
    }
}

static int await_room(int fd, struct failure *why)
{
    int err = 0;
    for (int64_t deadline_ns = socket_deadline_after(DAEMON_BUSY_MS); !err;) {
        int events = await_events(fd, POLLIN | POLLOUT, silence_ms(), deadline_ns, why);
        if (events != POLLIN)
            return MIN(events, 0);
        AUTO(envelope_free) Wire__Envelope *message = NULL;
        err = socket_receive(fd, SOCKET_ANY_KIND, &message, silence_ms(), why);
    }
    return err;
}

int daemon_send_bytes(int fd, struct bytes bytes, struct failure *why)
{
    int err = 0;
    while (!err && bytes.size) {
        err = socket_send_some(fd, &bytes, 0);
        if (err)
            err = err == -ETIMEDOUT ? await_room(fd, why) : socket_describe_error(why, err);
    }
    return err;
}

int daemon_send(int fd, const Wire__Envelope *envelope, struct failure *why)
{
    AUTO(buffer_release) struct buffer frame = { 0 };
    int err = frame_append(&frame, envelope);
    return err ? socket_describe_error(why, err) : daemon_send_bytes(fd, buffer_bytes(&frame), why);
}
