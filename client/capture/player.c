/* Repeats what was sent byte for byte, but for the session's token, which is new. */
#include "client/capture/player.h"

#include <errno.h>

#include "client/cli.h"
#include "client/daemon_wait.h"

struct connection {
    int fd; /* Negative once it has ended. */
    uint64_t frames;
};

static void connection_close(struct connection *connection)
{
    if (connection->frames)
        close_auto(&connection->fd);
    connection->fd = -1;
}

static int await_answer(int fd, Wire__Envelope__BodyCase kind, struct failure *why)
{
    AUTO(envelope_free) Wire__Envelope *answer = NULL;
    return daemon_await(fd, kind, &answer, DAEMON_BUSY_MS, why);
}

static int send_payload(int fd, struct bytes payload, struct failure *why)
{
    struct bytes frame = { payload.data - FRAME_HEADER_BYTES, payload.size + FRAME_HEADER_BYTES };
    return daemon_send_bytes(fd, frame, why);
}

static int send_with_token(int fd, Wire__Envelope *process_start, char *token, struct failure *why)
{
    char *old_token = process_start->process_start->session_token;
    process_start->process_start->session_token = token;
    int err = daemon_send(fd, process_start, why);
    process_start->process_start->session_token = old_token;
    return err;
}

static int play_frame(struct connection *connection, struct bytes payload, const struct recording *recording,
                      struct failure *why)
{
    if (connection->frames++ == 0)
        connection->fd = socket_connect(recording->socket_path, DAEMON_BUSY_MS, why);
    if (connection->fd < 0)
        return connection->fd;
    AUTO(envelope_free) Wire__Envelope *envelope = envelope_unpack(payload);
    Wire__Envelope__BodyCase kind = envelope ? envelope->body_case : WIRE__ENVELOPE__BODY__NOT_SET;
    int err = kind == WIRE__ENVELOPE__BODY_PROCESS_START
                  ? send_with_token(connection->fd, envelope, recording->token, why)
                  : send_payload(connection->fd, payload, why);
    /* A daemon that has hung up has left its reason. */
    if (err == -EPIPE || err == -ECONNRESET || (!err && kind == WIRE__ENVELOPE__BODY_PROCESS_END))
        return await_answer(connection->fd, WIRE__ENVELOPE__BODY_STORED, why);
    if (!err && kind == WIRE__ENVELOPE__BODY_HELLO)
        return await_answer(connection->fd, WIRE__ENVELOPE__BODY_WELCOME, why);
    return err;
}

/* The other processes go on after one has failed, as they did in the run. Returns that failure, once. */
static int play_process_event(struct connection *connection, struct bytes payload, const struct recording *recording,
                              struct failure *why)
{
    if (connection->fd < 0)
        return 0;
    int err = payload.size ? play_frame(connection, payload, recording, why) : 0;
    if (err || !payload.size)
        connection_close(connection);
    return err;
}

static void play_launcher_event(struct recording *recording, struct bytes payload)
{
    AUTO(envelope_free) Wire__Envelope *envelope = cli_allocated(envelope_unpack(payload));
    recording_send(recording, envelope);
}

static void play_events(struct capture_reader *reader, struct recording *recording)
{
    AUTO(free) struct connection *connections = cli_allocated(calloc(reader->connections, sizeof *connections));
    struct failure why;
    int err = 0;
    for (struct capture_event event; err != DAEMON_IS_FROZEN && capture_reader_next(reader, &event);) {
        if (event.connection == CAPTURE_LAUNCHER)
            play_launcher_event(recording, event.payload);
        else
            err = play_process_event(&connections[event.connection], event.payload, recording, &why) ?: err;
    }
    if (err != DAEMON_IS_FROZEN)
        recording_await_stored(recording);
    for (uint32_t i = 0; i < reader->connections; i++)
        connection_close(&connections[i]);
    if (err && !recording->error) {
        recording->error = err;
        recording->failure = why;
    }
}

int player_play(struct capture_reader *reader, const struct location *location, struct recording *recording,
                struct failure *why)
{
    struct capture_event first = { 0 };
    capture_reader_next(reader, &first);
    AUTO(envelope_free) Wire__Envelope *start = cli_allocated(envelope_unpack(first.payload));
    int err = recording_start(recording, location, start, why);
    if (!err)
        play_events(reader, recording);
    return err;
}
