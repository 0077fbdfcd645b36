/* A peer's life: what keeps it, how it is answered, and what is stored when its connection ends. */
#include "daemon/peer.h"

#include <string.h>
#include <utlist.h>

#include "common/clock.h"
#include "daemon/pacing.h"
#include "daemon/requests.h"
#include "daemon/server.h"
#include "daemon/session.h"
#include "proto/envelope.h"

void peer_hold(struct peer *peer)
{
    peer->references++;
}

static void peer_drop(struct peer *peer)
{
    if (--peer->references > 0)
        return;
    DL_DELETE(peer->server->peers, peer);
    processes_release(&peer->process);
    envelope_free_auto(&peer->checkpoint);
    if (peer->session)
        session_drop(peer->session);
    if (peer->account)
        account_drop(peer->account);
    free(peer);
}

void peer_submit(struct peer *peer, struct job *job)
{
    job->owner = peer;
    job->session = peer->session ? &peer->session->stored : NULL;
    job->process = peer->process_state != PROCESS_NONE ? &peer->process : NULL;
    peer->backlog_bytes += job->weight_bytes;
    peer_hold(peer);
    writer_submit(peer->account->writer, job);
}

void peer_finish_job(struct peer *peer, size_t weight_bytes)
{
    peer->backlog_bytes -= weight_bytes;
    pacing_update(peer);
    peer_drop(peer);
}

void peer_answer(struct peer *peer, const Wire__Envelope *answer)
{
    peer->awaits_answer = false;
    if (peer->connection)
        connection_send(peer->connection, answer);
}

void peer_answer_stored(struct peer *peer)
{
    Wire__Stored stored = WIRE__STORED__INIT;
    peer_answer(peer, &ENVELOPE(STORED, stored, &stored));
}

void peer_send_capped(struct peer *peer)
{
    Wire__Capped capped = WIRE__CAPPED__INIT;
    if (peer->connection)
        connection_send(peer->connection, &ENVELOPE(CAPPED, capped, &capped));
}

void peer_send_busy(struct peer *peer)
{
    Wire__Busy busy = WIRE__BUSY__INIT;
    if (peer->connection && peer->account && connection_is_paused(peer->connection) &&
        connection_keeps_up(peer->connection))
        connection_send(peer->connection, &ENVELOPE(BUSY, busy, &busy));
}

static void on_loss_stored(struct job *job)
{
    struct peer *peer = job->owner;
    session_note_job(peer, job);
    peer_finish_job(peer, job->weight_bytes);
}

/* Once at most, as the connection closes. */
static void peer_store_loss(struct peer *peer, const char *cause, const char *message)
{
    peer->loss_job = (struct job){ .kind = JOB_LOSS, .cause = cause, .done = on_loss_stored };
    failure_describe(&peer->loss_job.why, "%s", message);
    peer_submit(peer, &peer->loss_job);
}

void peer_close(struct peer *peer)
{
    if (!peer->connection)
        return;
    connection_close(TAKE(peer->connection));
    pacing_forget(peer);
    control_forget(peer);
    if (peer->is_launcher)
        session_end_with_connection(peer);
}

void peer_refuse(struct peer *peer, const char *cause, const char *message)
{
    if (!peer->connection)
        return;
    Wire__Refusal refusal = WIRE__REFUSAL__INIT;
    refusal.message = (char *)message;
    peer_answer(peer, &ENVELOPE(REFUSAL, refusal, &refusal));
    if (cause && peer->session)
        peer_store_loss(peer, cause, message);
    peer_close(peer);
}

void peer_cut_off(struct peer *peer, const char *cause, const char *message)
{
    if (!peer->connection || !connection_is_alive(peer->connection))
        return;
    peer->loss_cause = cause;
    peer->loss_message = message;
    connection_cut_off(peer->connection);
}

static void on_frame(void *owner, struct bytes payload)
{
    struct peer *peer = owner;
    int64_t start_ns = clock_monotonic_ns();
    pacing_end_frame(peer);
    requests_handle(peer, payload);
    peer->turn_ns += clock_monotonic_ns() - start_ns;
    pacing_update(peer);
}

static void on_drained(void *owner)
{
    pacing_update(owner);
}

/* Part of a message after the checkpoint shows that the process had more to say. */
static bool has_ended_at_checkpoint(const struct peer *peer)
{
    return peer->checkpoint && strcmp(peer->loss_cause, CAUSE_CUT_SHORT) == 0 &&
           !connection_has_partial_frame(peer->connection);
}

static void on_end(void *owner, int error)
{
    struct peer *peer = owner;
    if (error == -EMSGSIZE)
        peer_refuse(peer, CAUSE_BAD_INPUT, "a frame is larger than 64 MiB, or this is not gputraced's protocol");
    else if (error)
        peer_refuse(peer, CAUSE_CUT_SHORT, "gputraced ran out of memory");
    else if (has_ended_at_checkpoint(peer))
        requests_end_at_checkpoint(peer);
    else if (peer->process_state == PROCESS_RUNNING)
        peer_store_loss(peer, peer->loss_cause, peer->loss_message);
    peer_close(peer);
}

static void on_closed(void *owner)
{
    peer_drop(owner);
}

void peer_accept(struct server *server, int fd, uid_t uid, uid_t owner_uid)
{
    static const struct connection_events EVENTS = {
        .frame = on_frame, .drained = on_drained, .end = on_end, .closed = on_closed
    };
    AUTO(free) struct peer *peer = malloc(sizeof *peer);
    if (!peer) {
        close(fd);
        return;
    }
    *peer = (struct peer){
        .server = server,
        .uid = uid,
        .owner_uid = owner_uid,
        .connected_uid = uid,
        .connected_owner_uid = owner_uid,
        .accepted_ns = clock_monotonic_ns(),
        .references = 1,
        .loss_cause = CAUSE_CUT_SHORT,
        .loss_message = "the process ended before it had sent all of its trace, so its last launches may be missing",
    };
    if (connection_open(&server->loop, fd, &EVENTS, peer, &peer->connection) != 0)
        return;
    struct peer *accepted = TAKE(peer);
    DL_APPEND(server->peers, accepted);
}
