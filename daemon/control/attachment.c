/* Passes an attach's orders to the process and its answers to the launcher, and logs each step. */
#include "daemon/control/attachment.h"

#include <errno.h>
#include <inttypes.h>

#include "daemon/control/invitations.h"
#include "daemon/log.h"
#include "daemon/session.h"
#include "proto/envelope.h"

void attachment_begin(struct registrant *registrant, struct peer *launcher, const Wire__AttachRequest *request)
{
    registrant->state = REGISTRANT_ATTACHING;
    registrant->launcher = launcher;
    registrant->attached_uid = launcher->uid;
    registrant->session_id = launcher->control.session_id;
    registrant->may_connect = true;
    registrant->is_detaching = false;
    log_line(LOG_NOTICE, "user %u attaches to process %d of user %u, in session %" PRId64 ": %.200s", launcher->uid,
             registrant->pid, registrant->peer->uid, registrant->session_id, registrant->registration.command);
    Wire__Attach attach = WIRE__ATTACH__INIT;
    attach.session_token = launcher->session->token;
    attach.n_options = request->n_options;
    attach.options = request->options;
    connection_send(registrant->peer->connection, &ENVELOPE(ATTACH, attach, &attach));
}

void attachment_ask_to_end(struct registrant *registrant, const char *reason)
{
    if (registrant->is_detaching)
        return;
    registrant->is_detaching = true;
    log_line(LOG_INFO, "process %d is told to detach, because %s", registrant->pid, reason);
    Wire__Detach detach = WIRE__DETACH__INIT;
    connection_send(registrant->peer->connection, &ENVELOPE(DETACH, detach, &detach));
}

void attachment_send_outcome(struct peer *peer, Wire__Envelope__BodyCase kind, pid_t pid, const char *failure)
{
    /* A process's own words are cut, so that they fit the socket's buffer. */
    struct failure text;
    failure_describe(&text, "%s", failure ?: "");
    Wire__Outcome outcome = WIRE__OUTCOME__INIT;
    outcome.has_pid = pid != 0;
    outcome.pid = pid;
    outcome.failure = failure ? text.message : NULL;
    /* Every Outcome is a member of one union. */
    Wire__Envelope envelope = ENVELOPE(OUTCOME, outcome, &outcome);
    envelope.body_case = kind;
    connection_send(peer->connection, &envelope);
}

static void tell_launcher(const struct registrant *registrant, Wire__Envelope__BodyCase kind, const char *failure)
{
    if (registrant->launcher)
        attachment_send_outcome(registrant->launcher, kind, registrant->pid, failure);
}

static void finish(struct registrant *registrant, const char *failure)
{
    bool was_attached = registrant->state == REGISTRANT_ATTACHED;
    log_line(LOG_NOTICE, "user %u %s process %d%s%.300s", registrant->attached_uid,
             was_attached ? "is detached from" : "could not attach to", registrant->pid, failure ? ": " : "",
             failure ?: "");
    tell_launcher(registrant, was_attached ? WIRE__ENVELOPE__BODY_DETACHED : WIRE__ENVELOPE__BODY_ATTACHED, failure);
    registrant->state = REGISTRANT_FREE;
    registrant->may_connect = false;
    struct peer *launcher = TAKE(registrant->launcher);
    /* That frees the process for another private daemon. It frees `registrant` too. */
    if (launcher && invitations_withdraw(launcher, registrant->pid))
        peer_close(registrant->peer);
}

int attachment_take_attached(struct registrant *registrant, const Wire__Outcome *outcome, struct failure *why)
{
    if (registrant->state != REGISTRANT_ATTACHING)
        return FAIL(why, -EPROTO, "`attached` must answer an Attach");
    if (outcome->failure) {
        finish(registrant, outcome->failure);
        return 0;
    }
    registrant->state = REGISTRANT_ATTACHED;
    tell_launcher(registrant, WIRE__ENVELOPE__BODY_ATTACHED, NULL);
    return 0;
}

int attachment_take_detached(struct registrant *registrant, const Wire__Outcome *outcome, struct failure *why)
{
    if (registrant->state != REGISTRANT_ATTACHED)
        return FAIL(why, -EPROTO, "`detached` must follow an `attached` that succeeded");
    finish(registrant, outcome->failure);
    return 0;
}

void attachment_abandon(struct registrant *registrant)
{
    if (registrant->state != REGISTRANT_FREE)
        finish(registrant, registrant->state == REGISTRANT_ATTACHING ? "it ended before it answered" : NULL);
}
