/* Accepts by hand and not through uv_listen, because ending a session must be able to empty the backlog at once. */
#include "daemon/listener.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "proto/socket.h"

enum {
    RETRY_MS = 10,
    PROBE_TIMEOUT_MS = 100,
};

static int remove_stale_socket(const char *path, struct failure *why)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return 0;
    if (!S_ISSOCK(status.st_mode))
        return FAIL(why, -EEXIST, "cannot listen at %s: it exists and is no socket; choose another with --socket",
                    path);
    AUTO(close) int probe = socket_connect(path, PROBE_TIMEOUT_MS, NULL);
    if (probe >= 0 || probe == -ETIMEDOUT)
        return FAIL(why, -EADDRINUSE, "cannot listen at %s: another program does; stop it, or use --socket", path);
    if (probe == -ECONNREFUSED)
        unlink(path);
    return 0;
}

/* Inlined under UBSan, it makes GCC warn of a null path that only the sanitizer's own checks suggest. */
__attribute__((noinline)) static int describe_errno(const char *path, struct failure *why)
{
    int err = -errno;
    return FAIL(why, err, "cannot listen at %s: %s; choose another path with --socket", path, strerror(-err));
}

/* Nobody can connect before listen(), so the mode is in force from the first client on. */
static int bind_and_listen(int fd, const char *path, mode_t mode, struct failure *why)
{
    struct sockaddr_un address;
    int err = socket_address_fill(&address, path, why);
    if (!err)
        err = remove_stale_socket(path, why);
    if (err)
        return err;
    if (bind(fd, (struct sockaddr *)&address, sizeof address) != 0)
        return describe_errno(path, why);
    if (chmod(path, mode) != 0 || listen(fd, SOMAXCONN) != 0) {
        err = describe_errno(path, why);
        unlink(path);
    }
    return err;
}

bool listener_accept_waiting(struct listener *listener)
{
    /* No more than a full backlog, or a client that keeps connecting would hold the loop here. */
    for (int i = 0; i <= SOMAXCONN && listener->is_listening; i++) {
        int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0 && errno != EINTR && errno != ECONNABORTED)
            return errno == EAGAIN;
        struct ucred client;
        if (fd >= 0 && socket_peer(fd, &client) == 0)
            listener->accepted(listener->owner, fd, client.uid);
        else if (fd >= 0)
            close(fd);
    }
    return true;
}

static void on_retry(uv_timer_t *timer);

/* A backlog that cannot be accepted stays readable, so watching it would spin. */
static void on_readable(uv_poll_t *watcher, int status, int events)
{
    (void)status, (void)events;
    struct listener *listener = watcher->data;
    if (listener_accept_waiting(listener))
        return;
    uv_poll_stop(watcher);
    uv_timer_start(&listener->retry, on_retry, RETRY_MS, 0);
}

static void on_retry(uv_timer_t *timer)
{
    struct listener *listener = timer->data;
    uv_poll_start(&listener->watcher, UV_READABLE, on_readable);
}

int listener_adopt(struct listener *listener, uv_loop_t *loop, int fd, struct failure *why)
{
    int err = uv_poll_init(loop, &listener->watcher, fd);
    if (err) {
        close(fd);
        return FAIL(why, err, "cannot watch the socket: %s", uv_strerror(err));
    }
    uv_timer_init(loop, &listener->retry);
    listener->watcher.data = listener->retry.data = listener;
    listener->is_listening = true;
    listener->fd = fd;
    uv_poll_start(&listener->watcher, UV_READABLE, on_readable);
    return 0;
}

int listener_open(struct listener *listener, uv_loop_t *loop, const char *path, mode_t mode, struct failure *why)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int err = fd < 0 ? describe_errno(path, why) : bind_and_listen(fd, path, mode, why);
    if (err) {
        close_auto(&fd);
        return err;
    }
    listener->path = path;
    err = listener_adopt(listener, loop, fd, why);
    if (err)
        unlink(path);
    return err;
}

void listener_close(struct listener *listener)
{
    if (!listener->is_listening)
        return;
    if (listener->path) {
        unlink(listener->path);
        listener_accept_waiting(listener);
    }
    listener->is_listening = false;
    uv_close((uv_handle_t *)&listener->watcher, NULL);
    uv_close((uv_handle_t *)&listener->retry, NULL);
    close(listener->fd);
}
