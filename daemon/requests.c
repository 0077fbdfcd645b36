/* Checks each message, hands it to the writer, and answers those that ask once they are committed. */
#include "daemon/requests.h"

#include <string.h>

#include "daemon/check.h"
#include "daemon/ingest/symbols.h"
#include "daemon/server.h"
#include "daemon/session.h"
#include "daemon/unpack.h"
#include "daemon/upkeep.h"
#include "proto/envelope.h"

struct request {
    struct peer *peer;
    Wire__Envelope *envelope; /* NULL once a job has taken it. */
    size_t unpacked_bytes;
    struct failure why;
};

#define REFUSE(request, ...) FAIL(&(request)->why, -EPROTO, __VA_ARGS__)
#define OUT_OF_MEMORY(request) FAIL(&(request)->why, -ENOMEM, "gputraced ran out of memory")

static void answer_hello(struct peer *peer)
{
    Wire__Welcome welcome = WIRE__WELCOME__INIT;
    welcome.version = WIRE_VERSION;
    welcome.database_path = peer->account->database_path;
    welcome.has_started_ns = true;
    welcome.started_ns = peer->server->started_ns;
    peer->account->is_open = true;
    peer_answer(peer, &ENVELOPE(WELCOME, welcome, &welcome));
}

static void answer_session_start(struct peer *peer, int64_t session_id)
{
    Wire__SessionStarted started = WIRE__SESSION_STARTED__INIT;
    started.session_id = peer->control.session_id = session_id;
    started.token = peer->session->token;
    peer_answer(peer, &ENVELOPE(SESSION_STARTED, session_started, &started));
}

static void on_request_stored(struct job *job)
{
    struct peer *peer = job->owner;
    size_t weight_bytes = job->weight_bytes;
    if (job->session)
        session_note_job(peer, job);
    if (job->error)
        peer_refuse(peer, NULL, job->why.message);
    else if (job->envelope->body_case == WIRE__ENVELOPE__BODY_HELLO)
        answer_hello(peer);
    else if (job->envelope->body_case == WIRE__ENVELOPE__BODY_SESSION_START)
        answer_session_start(peer, job->session_id);
    else if (job->envelope->body_case == WIRE__ENVELOPE__BODY_PROCESS_END ||
             job->envelope->body_case == WIRE__ENVELOPE__BODY_SYMBOLS)
        peer_answer_stored(peer);
    envelope_free(job->envelope);
    free(job);
    peer_finish_job(peer, weight_bytes);
}

/* The writer decodes chunks of warps, so a queue of them is far more work than its size says. */
static size_t decoded_weight_bytes(const Wire__Envelope *envelope)
{
    bool is_decoded =
        envelope->body_case == WIRE__ENVELOPE__BODY_CHUNK && envelope->chunk->kind == WIRE__CHUNK__KIND__WARPS;
    return is_decoded ? envelope->chunk->record_count * sizeof(struct access) : 0;
}

static int submit(struct request *request, enum job_kind kind, bool is_answered)
{
    struct job *job = calloc(1, sizeof *job);
    if (!job)
        return OUT_OF_MEMORY(request);
    job->kind = kind;
    job->task = kind == JOB_TASK ? symbols_add : NULL;
    job->weight_bytes = sizeof *job + request->unpacked_bytes + decoded_weight_bytes(request->envelope);
    job->envelope = TAKE(request->envelope);
    job->is_urgent = is_answered;
    job->done = on_request_stored;
    request->peer->awaits_answer = is_answered;
    peer_submit(request->peer, job);
    return 0;
}

static int handle_hello(struct request *request)
{
    struct peer *peer = request->peer;
    if (peer->account)
        return REFUSE(request, "Hello was sent twice");
    int err = check_wire_version(request->envelope->hello->version, &request->why)
                  ?: accounts_get(&peer->server->accounts, peer->owner_uid, &peer->account, &request->why);
    if (err)
        return err;
    if (!peer->account->is_open)
        return submit(request, JOB_OPEN, true);
    answer_hello(peer);
    return 0;
}

static int handle_session_start(struct request *request)
{
    struct peer *peer = request->peer;
    if (peer->session)
        return REFUSE(request, "a connection can belong to only one session");
    const Wire__SessionStart *start = request->envelope->session_start;
    peer->session = session_new(peer->uid, start->has_max_bytes ? start->max_bytes : UINT64_MAX);
    if (!peer->session)
        return OUT_OF_MEMORY(request);
    peer->is_launcher = true;
    return submit(request, JOB_MESSAGE, true);
}

static int handle_progress_request(struct request *request)
{
    struct peer *peer = request->peer;
    const struct session *session = peer->session;
    if (!peer->is_launcher)
        return REFUSE(request, "ProgressRequest needs a SessionStart before it");
    if (session->has_failed)
        return FAIL(&request->why, -EIO, "%s", session->failure.message);
    Wire__Progress progress = WIRE__PROGRESS__INIT;
    progress.processes = session->committed.processes;
    progress.launches = session->committed.launches;
    progress.records = session->committed.records;
    progress.stored_bytes = session->committed.stored_bytes;
    if (connection_keeps_up(peer->connection))
        peer_answer(peer, &ENVELOPE(PROGRESS, progress, &progress));
    return 0;
}

static int handle_session_end(struct request *request)
{
    struct peer *peer = request->peer;
    if (!peer->is_launcher)
        return REFUSE(request, "SessionEnd needs a SessionStart before it");
    if (peer->process_state == PROCESS_RUNNING)
        return REFUSE(request, "SessionEnd needs this connection's ProcessEnd before it");
    session_end_as_told(peer, request->envelope->session_end);
    return 0;
}

static int handle_process_start(struct request *request)
{
    struct peer *peer = request->peer;
    const char *token = request->envelope->process_start->session_token;
    if (peer->process_state != PROCESS_NONE)
        return REFUSE(request, "a connection can carry only one process");
    if (!peer->is_launcher && !token)
        return REFUSE(request, "ProcessStart needs a session token, or a SessionStart before it");
    if (peer->is_launcher && token && strcmp(token, peer->session->token) != 0)
        return REFUSE(request, "a connection can belong to only one session");
    if (!peer->is_launcher)
        peer->session = session_find(peer->server, peer->uid, token);
    if (!peer->session)
        return REFUSE(request, "the session has ended, or is not this user's");
    peer->process.session = &peer->session->stored;
    peer->process_state = PROCESS_RUNNING;
    if (peer->session->is_capped)
        peer_send_capped(peer);
    return submit(request, JOB_MESSAGE, false);
}

static int handle_record(struct request *request)
{
    if (request->peer->process_state != PROCESS_RUNNING)
        return REFUSE(request, "records must come between ProcessStart and ProcessEnd");
    return submit(request, JOB_MESSAGE, false);
}

static int handle_process_end(struct request *request)
{
    struct peer *peer = request->peer;
    if (peer->process_state != PROCESS_RUNNING)
        return REFUSE(request, "ProcessEnd needs a ProcessStart before it");
    peer->process_state = PROCESS_ENDED;
    peer->process_end_ns = request->envelope->process_end->end_ns;
    peer->process_signal = request->envelope->process_end->signal;
    return submit(request, JOB_MESSAGE, true);
}

static int handle_checkpoint(struct request *request)
{
    if (request->peer->process_state != PROCESS_RUNNING)
        return REFUSE(request, "a checkpoint must come between ProcessStart and ProcessEnd");
    request->peer->checkpoint = TAKE(request->envelope);
    return 0;
}

static int handle_symbols(struct request *request)
{
    if (request->peer->session)
        return REFUSE(request, "Symbols need a connection with no session");
    if (!connection_keeps_up(request->peer->connection))
        return REFUSE(request, "earlier answers must be read before more Symbols");
    return submit(request, JOB_TASK, true);
}

static int dispatch(struct request *request)
{
    switch (request->envelope->body_case) {
    case WIRE__ENVELOPE__BODY_HELLO:
        return handle_hello(request);
    case WIRE__ENVELOPE__BODY_SESSION_START:
        return handle_session_start(request);
    case WIRE__ENVELOPE__BODY_PROGRESS_REQUEST:
        return handle_progress_request(request);
    case WIRE__ENVELOPE__BODY_SESSION_END:
        return handle_session_end(request);
    case WIRE__ENVELOPE__BODY_PROCESS_START:
        return handle_process_start(request);
    case WIRE__ENVELOPE__BODY_PROCESS_END:
        return handle_process_end(request);
    case WIRE__ENVELOPE__BODY_CHECKPOINT:
        return handle_checkpoint(request);
    case WIRE__ENVELOPE__BODY_STATUS_REQUEST:
        upkeep_answer_status(request->peer);
        return 0;
    case WIRE__ENVELOPE__BODY_REMOVAL_REQUEST:
        return upkeep_remove(request->peer, &request->envelope, &request->why);
    case WIRE__ENVELOPE__BODY_SYMBOLS:
        return handle_symbols(request);
    case WIRE__ENVELOPE__BODY_DIAGNOSTIC:
        return request->peer->is_launcher ? submit(request, JOB_MESSAGE, false) : handle_record(request);
    default:
        if (envelope_is_record(request->envelope))
            return handle_record(request);
        return REFUSE(request, "gputraced takes no such message; if the client is newer, upgrade gputraced");
    }
}

static int handle(struct request *request)
{
    int handled = control_handle(request->peer, request->envelope, &request->why);
    if (handled)
        return handled < 0 ? handled : 0;
    if (!request->peer->account && request->envelope->body_case != WIRE__ENVELOPE__BODY_HELLO)
        return REFUSE(request, "the first message must be Hello");
    return check_envelope(request->envelope, &request->why) ?: dispatch(request);
}

static const char *diagnostic_cause(int error)
{
    if (error == -EPROTO)
        return CAUSE_BAD_INPUT;
    return error == -ENOMEM ? CAUSE_CUT_SHORT : NULL;
}

static void handle_or_refuse(struct request request)
{
    int err = handle(&request);
    if (err)
        peer_refuse(request.peer, diagnostic_cause(err), request.why.message);
    if (request.envelope)
        envelope_free(request.envelope);
}

void requests_handle(struct peer *peer, struct bytes payload)
{
    if (peer->checkpoint)
        envelope_free(TAKE(peer->checkpoint));
    struct request request = { .peer = peer };
    int err = unpack_frame(payload, &request.envelope, &request.unpacked_bytes, &request.why);
    if (err)
        peer_refuse(peer, diagnostic_cause(err), request.why.message);
    else
        handle_or_refuse(request);
}

void requests_end_at_checkpoint(struct peer *peer)
{
    /* Both are members of one union, and of one type. */
    peer->checkpoint->body_case = WIRE__ENVELOPE__BODY_PROCESS_END;
    handle_or_refuse((struct request){ .peer = peer, .envelope = TAKE(peer->checkpoint) });
}
