/* Starts the daemon's parts, and stops them in an order that loses nothing a client has sent. */
#include "daemon/server.h"

#include <signal.h>

#include "daemon/session.h"

#define PRIVATE_SOCKET_MODE 0600
#define SHARED_SOCKET_MODE 0666

enum {
    TICK_MS = 1
};

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void server_close(struct server *server)
{
    listener_close(&server->listener);
    accounts_close(&server->accounts);
    /* Closing a signal's handle restores its default action, and a late one must not look like a crash. */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    uv_walk(&server->loop, close_handle, NULL);
}

/* The same signal has often reached the clients, so those at work get a moment to end in good order. */
static void dismiss_peers(struct server *server)
{
    bool is_overdue = clock_monotonic_ns() - server->stopping_since_ns >= GRACE_NS;
    for (struct peer *peer = server->peers; peer; peer = peer->next)
        if (is_overdue || !(peer->is_launcher || peer->process_state == PROCESS_RUNNING))
            peer_cut_off(peer, CAUSE_CUT_SHORT,
                         "gputraced was stopped while the process was running, so its later work is not traced");
}

static void on_tick(uv_timer_t *ticker)
{
    struct server *server = ticker->data;
    bool is_waiting = sessions_advance(server);
    if (server->stopping_since_ns && server->peers)
        dismiss_peers(server);
    else if (server->stopping_since_ns)
        server_close(server);
    else if (!is_waiting)
        uv_timer_stop(ticker);
}

void server_wake(struct server *server)
{
    uv_timer_start(&server->ticker, on_tick, 0, TICK_MS);
}

static void server_stop(struct server *server)
{
    if (server->stopping_since_ns)
        return;
    server->stopping_since_ns = clock_monotonic_ns();
    listener_close(&server->listener);
    server_wake(server);
}

static void on_signal(uv_signal_t *handle, int signal)
{
    (void)signal;
    server_stop(handle->data);
}

static void on_standard_input(uv_poll_t *handle, int status, int events)
{
    (void)events;
    char ignored[256];
    ssize_t size = status == 0 ? read(STDIN_FILENO, ignored, sizeof ignored) : 0;
    if (size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR)))
        return;
    uv_poll_stop(handle);
    server_stop(handle->data);
}

/* What cannot be watched is a file or /dev/null, which has as good as ended. */
static void stop_when_input_ends(struct server *server)
{
    server->standard_input.data = server;
    if (uv_poll_init(&server->loop, &server->standard_input, STDIN_FILENO) != 0 ||
        uv_poll_start(&server->standard_input, UV_READABLE, on_standard_input) != 0)
        server_stop(server);
}

static void stop_on_signal(struct server *server, uv_signal_t *handle, int signal)
{
    uv_signal_init(&server->loop, handle);
    handle->data = server;
    uv_signal_start(handle, on_signal, signal);
}

static void on_accepted(void *server, int fd, uid_t uid)
{
    peer_accept(server, fd, uid);
}

static int open_parts(struct server *server, const struct server_options *options, struct failure *why)
{
    int err = options->database_path
                  ? accounts_open_private(&server->accounts, &server->loop, options->database_path, why)
                  : accounts_open_shared(&server->accounts, &server->loop, options->state_dir, why);
    if (err)
        return err;
    server->listener = (struct listener){ .accepted = on_accepted, .owner = server };
    return listener_open(&server->listener, &server->loop, options->socket_path,
                         options->database_path ? PRIVATE_SOCKET_MODE : SHARED_SOCKET_MODE, why);
}

int server_open(struct server *server, const struct server_options *options, struct failure *why)
{
    int err = uv_loop_init(&server->loop);
    if (err)
        return FAIL(why, err, "cannot start an event loop: %s", uv_strerror(err));
    uv_timer_init(&server->loop, &server->ticker);
    server->ticker.data = server;
    stop_on_signal(server, &server->terminate, SIGTERM);
    err = open_parts(server, options, why);
    if (err) {
        server_close(server);
        server_run(server);
    } else if (options->database_path) {
        stop_when_input_ends(server);
    } else {
        stop_on_signal(server, &server->interrupt, SIGINT);
    }
    return err;
}

void server_run(struct server *server)
{
    uv_run(&server->loop, UV_RUN_DEFAULT);
    uv_loop_close(&server->loop);
}
