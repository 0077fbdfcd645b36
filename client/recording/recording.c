/* Speaks the launcher's part of the protocol. */
#include "client/recording/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "client/cli.h"
#include "client/daemon_wait.h"
#include "client/remote/node.h"
#include "client/removal.h"
#include "client/reports/summary.h"
#include "client/symbols/session.h"
#include "common/clock.h"
#include "proto/envelope.h"

enum {
    PROGRESS_TIMEOUT_MS = 50
};

static int connect_to_daemon(struct recording *recording, const struct job *job, struct failure *why)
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
    int err = staging_begin(&recording->staging, location->database_path, job, why);
    const char *database_path = recording->staging.path ?: location->database_path;
    if (!err)
        err = private_daemon_start(&recording->private_daemon, recording->socket_path, database_path, why);
    if (err)
        return err;
    staging_show(&recording->staging);
    int fd = socket_connect(recording->socket_path, DAEMON_BUSY_MS, why);
    return fd < 0 ? fd : location_greet(fd, &recording->daemon, why);
}

static int send_start(int fd, Wire__SessionStart start, struct job *job, struct failure *why)
{
    start.run_id = *job->run_id ? job->run_id : NULL;
    start.has_rank = job->rank >= 0;
    start.rank = job->rank;
    return socket_send(fd, &ENVELOPE(SESSION_START, session_start, &start), DAEMON_BUSY_MS, why);
}

int recording_start(struct recording *recording, const struct location *location, const Wire__Envelope *start,
                    struct failure *why)
{
    recording->location = location;
    struct job job = job_from_environment();
    int err = connect_to_daemon(recording, &job, why);
    if (err)
        return err;
    recording->is_connected = true;
    int fd = recording->daemon.fd;
    AUTO(envelope_free) Wire__Envelope *answer = NULL;
    err = send_start(fd, *start->session_start, &job, why);
    if (!err)
        err = daemon_await(fd, WIRE__ENVELOPE__BODY_SESSION_STARTED, &answer, DAEMON_BUSY_MS, why);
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
    send_within(recording, envelope, DAEMON_BUSY_MS);
}

/*
 * These messages are too small to be split, so giving up on one leaves the stream in step. Only one is asked at a time,
 * or a frozen daemon's socket would fill, and have no room for the SessionEnd.
 */
Wire__Envelope *recording_ask_progress(struct recording *recording)
{
    if (recording->error)
        return NULL;
    Wire__ProgressRequest request = WIRE__PROGRESS_REQUEST__INIT;
    if (!recording->awaits_progress)
        send_within(recording, &ENVELOPE(PROGRESS_REQUEST, progress_request, &request), PROGRESS_TIMEOUT_MS);
    bool is_asked = !recording->error;
    Wire__Envelope *answer = receive(recording, WIRE__ENVELOPE__BODY_PROGRESS, PROGRESS_TIMEOUT_MS);
    recording->awaits_progress = is_asked && !answer;
    if (recording->error == -ETIMEDOUT)
        recording->error = 0;
    return answer;
}

void recording_check_daemon(struct recording *recording)
{
    if (recording->error)
        return;
    if (recording->awaits_progress) {
        recording->error = daemon_check_silence(recording->daemon.fd, recording->asked_ns, &recording->failure);
        return;
    }
    Wire__ProgressRequest request = WIRE__PROGRESS_REQUEST__INIT;
    recording_send(recording, &ENVELOPE(PROGRESS_REQUEST, progress_request, &request));
    recording->awaits_progress = true;
    recording->asked_ns = clock_monotonic_ns();
}

/* Any message will do for an answer, since the daemon leaves out a Progress while others lie unread. */
Wire__Envelope *recording_receive_any(struct recording *recording)
{
    recording->awaits_progress = false;
    return receive(recording, SOCKET_ANY_KIND, DAEMON_BUSY_MS);
}

void recording_await_stored(struct recording *recording)
{
    AUTO(envelope_free) Wire__Envelope *stored = NULL;
    if (!recording->error)
        recording->error = daemon_await(recording->daemon.fd, WIRE__ENVELOPE__BODY_STORED, &stored, DAEMON_BUSY_MS,
                                        &recording->failure);
}

static void disconnect(struct recording *recording)
{
    if (recording->is_connected)
        close(recording->daemon.fd);
    recording->is_connected = false;
    bool was_private = recording->private_daemon.pid;
    private_daemon_stop(&recording->private_daemon);
    if (!was_private || !recording->error)
        return;
    /* A daemon that was killed has left its socket, and a session that still seems to run. */
    unlink(recording->socket_path);
    removal_end_abandoned(recording->daemon.database_path, &(struct failure){ 0 });
}

/* Returns a remark for the caller to free, or NULL. */
static char *add_symbols(const struct recording *recording)
{
    return symbols_add_to_session((struct ended_session){
        .socket_path = recording->socket_path,
        .database_path = recording->daemon.database_path,
        .id = recording->session_id,
        .is_hurried = recording->staging.path && job_from_environment().rank >= 0,
    });
}

bool recording_report(struct recording *recording)
{
    AUTO(free) char *remark = recording->error ? NULL : add_symbols(recording);
    disconnect(recording);
    /* First, for a job that is ending may have little time left. */
    bool is_published = staging_publish(&recording->staging);
    /* It may have frozen with a lock in hand. */
    if (recording->error == DAEMON_IS_FROZEN)
        database_stop_waiting_at(0);
    bool has_moved = recording->staging.path || node_role()->trace_path;
    AUTO(free) char *options = has_moved ? NULL : location_options_text(recording->location);
    AUTO(database_close) sqlite3 *db = NULL;
    struct failure why;
    int err = database_open_for_reading(recording->daemon.database_path, &db, &why);
    if (!err)
        err = summary_print(stderr, db, recording->session_id, options, &why);
    staging_print_place(&recording->staging);
    if (remark)
        cli_say("%s", remark);
    if (recording->error == DAEMON_IS_FROZEN)
        cli_say("the trace is incomplete: %s. Session %" PRId64 " keeps what was stored until then, and gets the rest "
                "of what was sent if gputraced is continued",
                recording->failure.message, recording->session_id);
    else if (recording->error)
        cli_say("the trace is incomplete: %s", recording->failure.message);
    else if (err)
        cli_say("the trace is stored, but there is no summary: %s", why.message);
    return !recording->error && is_published;
}

void recording_release(struct recording *recording)
{
    disconnect(recording);
    if (recording->token)
        staging_publish(&recording->staging);
    staging_release(&recording->staging);
    free(TAKE(recording->socket_path));
    free(TAKE(recording->token));
}
