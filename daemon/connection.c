/* Reads a socket through libuv and cuts the bytes into frames. */
#include "daemon/connection.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>

#include "common/macros.h"
#include "proto/socket.h"

enum {
    READ_BYTES = 128 << 10,
    /* A buffer that one large frame has grown past this is given back. */
    KEPT_BYTES = 512 << 10,
};

struct connection {
    uv_pipe_t pipe;
    int fd;
    const struct connection_events *events;
    void *owner;
    struct buffer input;
    size_t awaited_bytes;
    bool is_paused;
};

static uv_stream_t *connection_stream(struct connection *connection)
{
    return (uv_stream_t *)&connection->pipe;
}

static bool connection_wants_frames(const struct connection *connection)
{
    return !connection->is_paused && !uv_is_closing((const uv_handle_t *)&connection->pipe);
}

static void keep_unread(struct buffer *input, struct bytes rest)
{
    if (rest.size == input->size)
        return;
    struct buffer smaller = { 0 };
    if (input->capacity > KEPT_BYTES && (!rest.size || buffer_append(&smaller, rest.data, rest.size) == 0)) {
        buffer_release(input);
        *input = smaller;
        return;
    }
    memmove(input->data, rest.data, rest.size);
    input->size = rest.size;
}

static void deliver_frames(struct connection *connection)
{
    struct bytes rest = buffer_bytes(&connection->input);
    struct bytes payload = { 0 };
    int taken = 0;
    connection->awaited_bytes = 0;
    while (connection_wants_frames(connection) && (taken = frame_take(&rest, &payload)) > 0)
        connection->events->frame(connection->owner, payload);
    if (taken >= 0 && rest.size >= FRAME_HEADER_BYTES)
        connection->awaited_bytes = MAX(frame_payload_size(rest.data), 0);
    keep_unread(&connection->input, rest);
    if (taken < 0)
        connection->events->end(connection->owner, taken);
    else if (connection_wants_frames(connection))
        connection->events->drained(connection->owner);
}

static void on_allocate(uv_handle_t *handle, size_t suggested_bytes, uv_buf_t *room)
{
    (void)suggested_bytes;
    struct connection *connection = handle->data;
    char *start = (char *)buffer_reserve(&connection->input, READ_BYTES);
    *room = uv_buf_init(start, start ? READ_BYTES : 0);
}

/* A client that closes with answers unread causes ECONNRESET, but only after its last byte: a plain end too. */
static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *room)
{
    (void)room;
    struct connection *connection = stream->data;
    if (size < 0) {
        connection->events->end(connection->owner, size == UV_ENOBUFS ? -ENOMEM : 0);
        return;
    }
    connection->input.size += size;
    deliver_frames(connection);
}

static void on_closed(uv_handle_t *handle)
{
    struct connection *connection = handle->data;
    if (connection->events)
        connection->events->closed(connection->owner);
    buffer_release(&connection->input);
    free(connection);
}

int connection_open(uv_loop_t *loop, int fd, const struct connection_events *events, void *owner,
                    struct connection **out)
{
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection) {
        close(fd);
        return -ENOMEM;
    }
    uv_pipe_init(loop, &connection->pipe, false);
    connection->pipe.data = connection;
    int err = uv_pipe_open(&connection->pipe, fd);
    if (err)
        close(fd);
    else
        err = uv_read_start(connection_stream(connection), on_allocate, on_read);
    if (err) {
        connection_close(connection);
        return err;
    }
    connection->fd = fd;
    connection->events = events;
    connection->owner = owner;
    *out = connection;
    return 0;
}

void connection_set_paused(struct connection *connection, bool is_paused)
{
    if (connection->is_paused == is_paused)
        return;
    connection->is_paused = is_paused;
    if (is_paused) {
        uv_read_stop(connection_stream(connection));
        return;
    }
    uv_read_start(connection_stream(connection), on_allocate, on_read);
    deliver_frames(connection);
}

bool connection_is_paused(const struct connection *connection)
{
    return connection->is_paused;
}

struct remainder {
    uv_write_t request;
    char bytes[];
};

static void on_remainder_sent(uv_write_t *request, int status)
{
    (void)status;
    free(request);
}

static int send_remainder(struct connection *connection, const char *bytes, size_t size)
{
    struct remainder *remainder = malloc(sizeof *remainder + size);
    if (!remainder)
        return -ENOMEM;
    uv_buf_t copy = uv_buf_init(memcpy(remainder->bytes, bytes, size), size);
    int err = uv_write(&remainder->request, connection_stream(connection), &copy, 1, on_remainder_sent);
    if (err)
        free(remainder);
    return err;
}

/* Answers are few, so the socket's own buffer is their queue. Only the end of one that has begun waits in ours. */
static int send_frame(struct connection *connection, const Wire__Envelope *envelope)
{
    AUTO(buffer_release) struct buffer frame = { 0 };
    int err = frame_append(&frame, envelope);
    if (err)
        return err;
    uv_buf_t bytes = uv_buf_init((char *)frame.data, frame.size);
    int sent = uv_try_write(connection_stream(connection), &bytes, 1);
    if (sent < 0)
        return sent;
    return (size_t)sent < frame.size ? send_remainder(connection, bytes.base + sent, frame.size - sent) : 0;
}

void connection_send(struct connection *connection, const Wire__Envelope *envelope)
{
    /* The client would otherwise wait for an answer that will never come. */
    if (send_frame(connection, envelope))
        shutdown(connection->fd, SHUT_WR);
}

static bool connection_signals(const struct connection *connection, short event)
{
    struct pollfd watched = { .fd = connection->fd, .events = event };
    return poll(&watched, 1, 0) > 0 && (watched.revents & event);
}

/* A Unix socket counts as writable while three quarters of its buffer are free. */
bool connection_keeps_up(const struct connection *connection)
{
    return connection_signals(connection, POLLOUT);
}

pid_t connection_peer_pid(const struct connection *connection)
{
    struct ucred client;
    return socket_peer(connection->fd, &client) == 0 ? client.pid : 0;
}

size_t connection_awaited_bytes(const struct connection *connection)
{
    return connection->awaited_bytes;
}

bool connection_has_unread_bytes(const struct connection *connection)
{
    int size = 0;
    return ioctl(connection->fd, FIONREAD, &size) == 0 && size > 0;
}

bool connection_has_partial_frame(const struct connection *connection)
{
    return connection->input.size > 0;
}

bool connection_is_alive(const struct connection *connection)
{
    return !connection_signals(connection, POLLRDHUP);
}

void connection_cut_off(struct connection *connection)
{
    shutdown(connection->fd, SHUT_RD);
}

void connection_close(struct connection *connection)
{
    uv_close((uv_handle_t *)&connection->pipe, on_closed);
}
