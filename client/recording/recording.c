/* Speaks the launcher's part of the protocol. */
#include "client/recording/recording.h"

#include <errno.h>
#include <string.h>

#include "client/cli.h"
#include "client/reports/summary.h"
#include "proto/envelope.h"
#include "proto/socket.h"

enum {
    /* Longer than gputraced waits for a locked database, so that its own message comes first. */
    ANSWER_TIMEOUT_MS = 150000,
    PROGRESS_TIMEOUT_MS = 50,
};

static int connect_to_daemon(struct recording *recording, struct failure *why)
{
    const struct location *location = recording->location;
    int found = location_find_service(location, &recording->daemon, why);
    if (found < 0)
        return found;
    if (found) {
        recording->socket_path = location_absolute_socket_path(location);
        return 0;
    }
    recording->socket_path = private_socket_path();
    int err = private_daemon_start(&recording->private_daemon, recording->socket_path, location->database_path, why);
    if (err)
        return err;
    int fd = socket_connect(recording->socket_path, ANSWER_TIMEOUT_MS, why);
    return fd < 0 ? fd : location_greet(fd, &recording->daemon, why);
}

int recording_start(struct recording *recording, const struct location *location, const Wire__Envelope *start,
                    struct failure *why)
{
    recording->location = location;
    int err = connect_to_daemon(recording, why);
    if (err)
        return err;
    recording->is_connected = true;
    int fd = recording->daemon.fd;
    AUTO(envelope_free) Wire__Envelope *answer = NULL;
    err = socket_send(fd, start, ANSWER_TIMEOUT_MS, why);
    if (!err)
        err = socket_receive(fd, WIRE__ENVELOPE__BODY_SESSION_STARTED, &answer, ANSWER_TIMEOUT_MS, why);
    if (err)
        return err;
    recording->session_id = answer->session_started->session_id;
    recording->token = cli_format("%s", answer->session_started->token);
    return 0;
}

static Wire__Envelope *receive(struct recording *recording, Wire__Envelope__BodyCase kind, int timeout_ms)
{
    Wire__Envelope *answer = NULL;
    if (!recording->error)
        recording->error = socket_receive(recording->daemon.fd, kind, &answer, timeout_ms, &recording->failure);
    return answer;
}

static void send_within(struct recording *recording, const Wire__Envelope *envelope, int timeout_ms)
{
    if (recording->error)
        return;
    int err = socket_send(recording->daemon.fd, envelope, timeout_ms, &recording->failure);
    /* A daemon that has hung up may have left its reason. No answer is of this kind, so all are read. */
    if (err == -EPIPE || err == -ECONNRESET)
        receive(recording, WIRE__ENVELOPE__BODY_HELLO, PROGRESS_TIMEOUT_MS);
    recording->error = recording->error ?: err;
}

void recording_send(struct recording *recording, const Wire__Envelope *envelope)
{
    send_within(recording, envelope, ANSWER_TIMEOUT_MS);
}

/* These messages are too small to be split, so giving up on one leaves the stream in step. */
Wire__Envelope *recording_ask_progress(struct recording *recording)
{
    if (recording->error)
        return NULL;
    Wire__ProgressRequest request = WIRE__PROGRESS_REQUEST__INIT;
    send_within(recording, &ENVELOPE(PROGRESS_REQUEST, progress_request, &request), PROGRESS_TIMEOUT_MS);
    Wire__Envelope *answer = receive(recording, WIRE__ENVELOPE__BODY_PROGRESS, PROGRESS_TIMEOUT_MS);
    if (recording->error == -ETIMEDOUT)
        recording->error = 0;
    return answer;
}

Wire__Envelope *recording_receive_any(struct recording *recording)
{
    return receive(recording, SOCKET_ANY_KIND, ANSWER_TIMEOUT_MS);
}

void recording_await_stored(struct recording *recording)
{
    Wire__Envelope *stored = receive(recording, WIRE__ENVELOPE__BODY_STORED, ANSWER_TIMEOUT_MS);
    if (stored)
        envelope_free(stored);
}

static void disconnect(struct recording *recording)
{
    if (recording->is_connected)
        close(recording->daemon.fd);
    recording->is_connected = false;
    private_daemon_stop(&recording->private_daemon);
}

bool recording_report(struct recording *recording)
{
    disconnect(recording);
    AUTO(free) char *options = location_options_text(recording->location);
    AUTO(database_close) sqlite3 *db = NULL;
    struct failure why;
    int err = database_open_for_reading(recording->daemon.database_path, &db, &why);
    if (!err)
        err = summary_print(stderr, db, recording->session_id, options, &why);
    if (recording->error)
        cli_say("the trace is incomplete: %s", recording->failure.message);
    else if (err)
        cli_say("the trace is stored, but there is no summary: %s", why.message);
    return !recording->error;
}

void recording_release(struct recording *recording)
{
    disconnect(recording);
    free(TAKE(recording->socket_path));
    free(TAKE(recording->token));
}
