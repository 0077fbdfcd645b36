/* One thread accepts, and each connection has its own, so a slow daemon or disk slows just the sender. */
#include "client/capture/relay.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <utlist.h>

#include "client/cli.h"
#include "client/recording/private_daemon.h"
#include "common/clock.h"
#include "common/macros.h"
#include "proto/envelope.h"
#include "proto/socket.h"

enum {
    READ_BYTES = 256 << 10,
    CONNECT_TIMEOUT_MS = 10000,
    NO_TIMEOUT = -1,
};

struct link {
    struct relay *relay;
    pthread_t thread;
    int process_fd, daemon_fd;
    struct buffer unframed; /* What the process has sent of its next frame. */
    struct buffer hello;
    uint32_t connection; /* In the capture, or 0 until the process joins the session. */
    struct link *next;
};

struct relay {
    const char *daemon_socket_path;
    const char *session_token;
    struct capture_writer *writer;
    char *socket_path;
    int listener;
    bool is_accepting;
    pthread_t acceptor;
    struct link *links; /* The acceptor's, until it has been joined. */
};

/* Signals are for the main thread, which passes them on. */
static int thread_start(pthread_t *thread, void *(*work)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, work, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

/* The program may itself run gputrace, whose connections are passed on but are no part of this session. */
static void link_capture(struct link *link, struct bytes payload)
{
    struct relay *relay = link->relay;
    AUTO(envelope_free) Wire__Envelope *envelope = link->connection ? NULL : envelope_unpack(payload);
    if (envelope && envelope->body_case == WIRE__ENVELOPE__BODY_HELLO &&
        buffer_append(&link->hello, payload.data, payload.size) != 0)
        cli_allocated(NULL);
    if (envelope && envelope->body_case == WIRE__ENVELOPE__BODY_PROCESS_START &&
        !strcmp(envelope->process_start->session_token ?: "", relay->session_token))
        link->connection = capture_writer_add_connection(relay->writer, buffer_bytes(&link->hello));
    if (link->connection)
        capture_writer_add(relay->writer, (struct capture_event){ link->connection, payload });
}

/* An empty batch stands for a frame that was cut, so that a checkpoint before it is void in the replay too. */
static void link_capture_hang_up(const struct link *link)
{
    Wire__LaunchBatch nothing = WIRE__LAUNCH_BATCH__INIT;
    if (link->unframed.size)
        capture_writer_add_envelope(link->relay->writer, link->connection, &ENVELOPE(LAUNCHES, launches, &nothing));
    capture_writer_add(link->relay->writer, (struct capture_event){ .connection = link->connection });
}

/* Returns false once the daemon has hung up. A process that has gone misses its answer, and is still read. */
static bool link_pass_answer(const struct link *link)
{
    uint8_t answer[4096];
    ssize_t size = read(link->daemon_fd, answer, sizeof answer);
    if (size > 0)
        socket_send_bytes(link->process_fd, (struct bytes){ answer, (size_t)size }, CONNECT_TIMEOUT_MS, NULL);
    return size > 0;
}

/* A daemon that holds us back says so meanwhile, and a process that did not hear it would take it for frozen. */
static bool link_send_to_daemon(const struct link *link, struct bytes rest)
{
    while (rest.size) {
        struct pollfd daemon = { .fd = link->daemon_fd, .events = POLLIN | POLLOUT };
        int err = socket_send_some(daemon.fd, &rest, 0);
        if (err && err != -ETIMEDOUT)
            return false;
        if (err && poll(&daemon, 1, NO_TIMEOUT) > 0 && (daemon.revents & POLLIN) && !link_pass_answer(link))
            return false;
    }
    return true;
}

/* Returns false once the process has no more to say, or the daemon takes no more. */
static bool link_pass_request(struct link *link)
{
    struct buffer *unframed = &link->unframed;
    uint8_t *fresh = cli_allocated(buffer_reserve(unframed, READ_BYTES));
    ssize_t size = read(link->process_fd, fresh, READ_BYTES);
    if (size <= 0 && link->connection)
        link_capture_hang_up(link);
    if (size <= 0 || !link_send_to_daemon(link, (struct bytes){ fresh, (size_t)size }))
        return false;
    struct bytes rest = { unframed->data, unframed->size + (size_t)size };
    for (struct bytes payload; frame_take(&rest, &payload) == 1;)
        link_capture(link, payload);
    if (rest.data != unframed->data)
        memmove(unframed->data, rest.data, rest.size);
    unframed->size = rest.size;
    return true;
}

static void *link_work(void *argument)
{
    struct link *link = argument;
    struct pollfd ends[] = { { .fd = link->daemon_fd, .events = POLLIN },
                             { .fd = link->process_fd, .events = POLLIN } };
    while (poll(ends, LENGTH_OF(ends), NO_TIMEOUT) >= 0 || errno == EINTR) {
        if (ends[0].revents && !link_pass_answer(link))
            break;
        if (ends[1].revents && !link_pass_request(link)) {
            shutdown(link->daemon_fd, SHUT_WR);
            ends[1].fd = -1;
        }
    }
    shutdown(link->process_fd, SHUT_RDWR);
    return NULL;
}

static void link_free(struct link *link)
{
    close(link->process_fd);
    close_auto(&link->daemon_fd);
    buffer_release(&link->unframed);
    buffer_release(&link->hello);
    free(link);
}

static void link_start(struct relay *relay, int process_fd)
{
    struct failure why;
    struct link *link = cli_allocated(malloc(sizeof *link));
    *link = (struct link){ .relay = relay, .process_fd = process_fd };
    link->daemon_fd = socket_connect(relay->daemon_socket_path, CONNECT_TIMEOUT_MS, &why);
    int error = link->daemon_fd < 0 ? -link->daemon_fd : thread_start(&link->thread, link_work, link);
    if (error) {
        cli_say("a process is not traced, because its connection cannot be passed on: %s", strerror(error));
        link_free(link);
        return;
    }
    LL_PREPEND(relay->links, link);
}

/* A script may start thousands of processes, one after another. */
static void reap_ended_links(struct relay *relay)
{
    for (struct link **place = &relay->links, *link; (link = *place);) {
        if (pthread_tryjoin_np(link->thread, NULL) == 0) {
            *place = link->next;
            link_free(link);
        } else {
            place = &link->next;
        }
    }
}

/* After a shutdown, a listener gives up its backlog and then fails with EINVAL. */
static void *accept_links(void *argument)
{
    struct relay *relay = argument;
    for (;;) {
        int fd = accept4(relay->listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd < 0 && errno == EINVAL)
            return NULL;
        reap_ended_links(relay);
        if (fd >= 0)
            link_start(relay, fd);
        else
            clock_sleep_ns(NS_PER_MS);
    }
}

static int listen_privately(struct relay *relay, struct failure *why)
{
    struct sockaddr_un address;
    int err = socket_address_fill(&address, relay->socket_path, why);
    if (err)
        return err;
    relay->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (relay->listener < 0 || bind(relay->listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        chmod(relay->socket_path, S_IRUSR | S_IWUSR) != 0 || listen(relay->listener, SOMAXCONN) != 0)
        return FAIL(why, -EIO, "cannot listen at %s: %s; set TMPDIR to another folder", relay->socket_path,
                    strerror(errno));
    return 0;
}

int relay_start(const char *daemon_socket_path, const char *session_token, struct capture_writer *writer,
                struct relay **out, struct failure *why)
{
    AUTO(relay_free) struct relay *relay = cli_allocated(malloc(sizeof *relay));
    *relay = (struct relay){ .daemon_socket_path = daemon_socket_path,
                             .session_token = session_token,
                             .writer = writer,
                             .socket_path = private_socket_path(),
                             .listener = -1 };
    int err = listen_privately(relay, why);
    if (err)
        return err;
    int error = thread_start(&relay->acceptor, accept_links, relay);
    if (error)
        return FAIL(why, -error, "cannot start a thread for --capture: %s", strerror(error));
    relay->is_accepting = true;
    *out = TAKE(relay);
    return 0;
}

const char *relay_socket_path(const struct relay *relay)
{
    return relay->socket_path;
}

void relay_stop_accepting(struct relay *relay)
{
    unlink(relay->socket_path);
    if (!relay->is_accepting)
        return;
    shutdown(relay->listener, SHUT_RD);
    pthread_join(relay->acceptor, NULL);
    relay->is_accepting = false;
}

void relay_free(struct relay *relay)
{
    relay_stop_accepting(relay);
    while (relay->links) {
        struct link *link = relay->links;
        relay->links = link->next;
        shutdown(link->daemon_fd, SHUT_RDWR);
        pthread_join(link->thread, NULL);
        link_free(link);
    }
    close_auto(&relay->listener);
    free(relay->socket_path);
    free(relay);
}
