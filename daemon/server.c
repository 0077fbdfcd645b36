/* Starts the daemon's parts, and stops them in an order that loses nothing a client has sent. */
#include "daemon/server.h"

#include <signal.h>

#include "daemon/admission.h"
#include "daemon/pacing.h"
#include "daemon/session.h"

#define PRIVATE_SOCKET_MODE 0600
#define SHARED_SOCKET_MODE 0666

enum {
    TICK_MS = 1,
    PULSE_MS = 1000,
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
    config_release(&server->service.config);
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

/* A wake from within, which a resumed peer can cause, asks for another tick. */
static void on_tick(uv_timer_t *ticker)
{
    struct server *server = ticker->data;
    server->is_woken = false;
    server->is_ticking = true;
    for (struct peer *peer = server->peers; peer; peer = peer->next)
        pacing_renew_turn(peer);
    for (struct account *account = server->accounts.list; account; account = account->next)
        pacing_resume(account);
    bool is_waiting = sessions_advance(server);
    if (server->stopping_since_ns && (server->peers || accounts_are_in_use(&server->accounts)))
        dismiss_peers(server);
    else if (server->stopping_since_ns)
        server_close(server);
    else if (!is_waiting && !server->is_woken)
        uv_timer_stop(ticker);
    server->is_ticking = false;
}

void server_wake(struct server *server)
{
    if (!server->is_ticking)
        uv_timer_start(&server->ticker, on_tick, 0, TICK_MS);
    server->is_woken = true;
}

static void on_pulse(uv_timer_t *pulse)
{
    const struct server *server = pulse->data;
    for (struct peer *peer = server->peers; peer; peer = peer->next)
        peer_send_busy(peer);
}

static void server_stop(struct server *server)
{
    if (server->stopping_since_ns)
        return;
    server->stopping_since_ns = clock_monotonic_ns();
    server->accounts.is_stopping = true;
    if (server->accounts.state_dir)
        service_begin_stopping(server);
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

static int open_private(struct server *server, const struct server_options *options, struct failure *why)
{
    int err = accounts_open_private(&server->accounts, options->database_path, why);
    return err ?: listener_open(&server->listener, &server->loop, options->socket_path, PRIVATE_SOCKET_MODE, why);
}

static int open_shared(struct server *server, const struct server_options *options, struct failure *why)
{
    int fd = -1;
    server->service.config_path = options->config_path;
    int err = service_inherit_socket(&fd, why);
    if (!err)
        err = config_load(&server->service.config, options->config_path, why);
    if (!err)
        err = accounts_open_shared(&server->accounts, options->state_dir, why);
    if (err)
        return err;
    return fd >= 0 ? listener_adopt(&server->listener, &server->loop, fd, why)
                   : listener_open(&server->listener, &server->loop, options->socket_path, SHARED_SOCKET_MODE, why);
}

static int open_parts(struct server *server, const struct server_options *options, struct failure *why)
{
    server->accounts = (struct accounts){ .loop = &server->loop, .config = &server->service.config };
    server->listener = (struct listener){ .accepted = admission_decide, .owner = server };
    return options->database_path ? open_private(server, options, why) : open_shared(server, options, why);
}

int server_open(struct server *server, const struct server_options *options, struct failure *why)
{
    int err = uv_loop_init(&server->loop);
    if (err)
        return FAIL(why, err, "cannot start an event loop: %s", uv_strerror(err));
    uv_timer_init(&server->loop, &server->ticker);
    uv_timer_init(&server->loop, &server->pulse);
    server->ticker.data = server->pulse.data = server;
    uv_timer_start(&server->pulse, on_pulse, PULSE_MS, PULSE_MS);
    server->started_ns = clock_epoch_ns();
    stop_on_signal(server, &server->terminate, SIGTERM);
    err = open_parts(server, options, why);
    if (err) {
        server_close(server);
        server_run(server);
    } else if (options->database_path) {
        stop_when_input_ends(server);
    } else {
        stop_on_signal(server, &server->interrupt, SIGINT);
        service_start(server);
    }
    return err;
}

void server_run(struct server *server)
{
    uv_run(&server->loop, UV_RUN_DEFAULT);
    uv_loop_close(&server->loop);
}
