/* Who may send which message of live attach, and when. */
#include "daemon/control/control.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "daemon/check.h"
#include "daemon/control/attachment.h"
#include "daemon/control/invitations.h"
#include "daemon/server.h"
#include "daemon/session.h"
#include "proto/envelope.h"

#define NOT_REGISTERED "no process of yours with this pid is registered with gputraced"

enum {
    PASSED_ON,
    HANDLED,
};

enum {
    /* An Attach must fit a socket's buffer. */
    REQUEST_MAX_BYTES = 64 << 10
};

static int handle_registration(struct peer *peer, const Wire__Registration *registration, struct failure *why)
{
    if (peer->account)
        return FAIL(why, -EPROTO, "a Registration must be the first message, in place of Hello");
    return check_wire_version(registration->version, why)
               ?: registry_add(&peer->server->registry, peer, registration, why);
}

static int handle_from_registrant(struct registrant *registrant, const Wire__Envelope *envelope, struct failure *why)
{
    if (envelope->body_case == WIRE__ENVELOPE__BODY_ATTACHED)
        return attachment_take_attached(registrant, envelope->attached, why);
    if (envelope->body_case == WIRE__ENVELOPE__BODY_DETACHED)
        return attachment_take_detached(registrant, envelope->detached, why);
    return FAIL(why, -EPROTO, "a control connection carries only `attached` and `detached`");
}

/* Returns NULL if nothing stands in the way. */
static const char *find_obstacle(const struct registrant *registrant, const Wire__AttachRequest *request)
{
    if (!registrant)
        return NOT_REGISTERED;
    if (registrant->state != REGISTRANT_FREE)
        return "it is already attached; `gputrace detach` ends that";
    if (wire__attach_request__get_packed_size(request) > REQUEST_MAX_BYTES)
        return "the selection is longer than 64 KiB";
    for (size_t i = 0; i < request->n_options; i++)
        if (!strcmp(request->options[i]->name, "probe"))
            return "a running process takes no probe; start it with `gputrace run --probe`";
    return NULL;
}

static int handle_attach_request(struct peer *peer, const Wire__AttachRequest *request, struct failure *why)
{
    if (!peer->is_launcher)
        return FAIL(why, -EPROTO, "AttachRequest needs a SessionStart before it");
    struct registrant *registrant = registry_find(&peer->server->registry, request->pid, peer->uid);
    const char *obstacle = find_obstacle(registrant, request);
    if (obstacle)
        attachment_send_outcome(peer, WIRE__ENVELOPE__BODY_ATTACHED, request->pid, obstacle);
    else
        attachment_begin(registrant, peer, request);
    return 0;
}

static const char *detach_process(const struct peer *peer, pid_t pid)
{
    struct registrant *registrant = registry_find(&peer->server->registry, pid, peer->uid);
    if (!registrant)
        return NOT_REGISTERED;
    if (registrant->state == REGISTRANT_FREE)
        return "it is not attached";
    char reason[32];
    snprintf(reason, sizeof reason, "user %u asked", peer->uid);
    attachment_ask_to_end(registrant, reason);
    return NULL;
}

static int handle_invitation(struct peer *peer, pid_t pid, struct failure *why)
{
    if (!peer->is_launcher || peer->server->accounts.state_dir || pid <= 0)
        return FAIL(why, -EPROTO, "an Invitation needs a private daemon, a SessionStart before it, and a pid");
    struct failure reason;
    if (invitations_add(peer, pid, &reason) != 0)
        attachment_send_outcome(peer, WIRE__ENVELOPE__BODY_ATTACHED, pid, reason.message);
    return 0;
}

/* Only the process that was sent the token may use it so, and only once. */
static int admit_guest(struct peer *peer, const char *token, struct failure *why)
{
    struct registrant *registrant =
        registry_find(&peer->server->registry, connection_peer_pid(peer->connection), peer->uid);
    if (!registrant || !registrant->may_connect || !registrant->launcher ||
        strcmp(registrant->launcher->session->token, token) != 0)
        return FAIL(why, -EPROTO, "the attach has ended, or is not of this process");
    registrant->may_connect = false;
    peer->uid = registrant->attached_uid;
    peer->owner_uid = registrant->launcher->owner_uid;
    peer->control.host_session = registrant->launcher->session;
    return PASSED_ON;
}

static int check_from_guest(const Wire__Envelope *envelope, struct failure *why)
{
    Wire__Envelope__BodyCase kind = envelope->body_case;
    bool is_trace = envelope_is_record(envelope) || kind == WIRE__ENVELOPE__BODY_PROCESS_START ||
                    kind == WIRE__ENVELOPE__BODY_PROCESS_END || kind == WIRE__ENVELOPE__BODY_CHECKPOINT;
    return is_trace ? PASSED_ON : FAIL(why, -EPROTO, "an attached process may send only its trace");
}

int control_handle(struct peer *peer, const Wire__Envelope *envelope, struct failure *why)
{
    if (peer->control.registrant)
        return handle_from_registrant(peer->control.registrant, envelope, why) ?: HANDLED;
    if (peer->control.host_session)
        return check_from_guest(envelope, why);
    switch (envelope->body_case) {
    case WIRE__ENVELOPE__BODY_HELLO:
        return envelope->hello->attach_token && !peer->account ? admit_guest(peer, envelope->hello->attach_token, why)
                                                               : PASSED_ON;
    case WIRE__ENVELOPE__BODY_REGISTRATION:
        return handle_registration(peer, envelope->registration, why) ?: HANDLED;
    case WIRE__ENVELOPE__BODY_LIST_REQUEST:
        registry_send_listing(&peer->server->registry, peer, envelope->list_request->after_pid);
        return HANDLED;
    case WIRE__ENVELOPE__BODY_ATTACH_REQUEST:
        return handle_attach_request(peer, envelope->attach_request, why) ?: HANDLED;
    case WIRE__ENVELOPE__BODY_DETACH_REQUEST:
        attachment_send_outcome(peer, WIRE__ENVELOPE__BODY_OUTCOME, envelope->detach_request->pid,
                                detach_process(peer, envelope->detach_request->pid));
        return HANDLED;
    case WIRE__ENVELOPE__BODY_INVITATION:
        return handle_invitation(peer, envelope->invitation->pid, why) ?: HANDLED;
    default:
        return PASSED_ON;
    }
}

static void forget_launcher(struct peer *launcher)
{
    for (struct registrant *next = launcher->server->registry.registrants; next; next = next->next) {
        if (next->launcher == launcher) {
            next->launcher = NULL;
            attachment_ask_to_end(next, "the client that attached has gone");
        }
    }
    invitations_withdraw_all(launcher);
}

void control_forget(struct peer *peer)
{
    if (peer->is_launcher)
        forget_launcher(peer);
    if (!peer->control.registrant)
        return;
    attachment_abandon(peer->control.registrant);
    registry_remove(&peer->server->registry, peer->control.registrant);
}

void control_dismiss_guests(const struct peer *launcher)
{
    for (struct peer *peer = launcher->server->peers; peer; peer = peer->next)
        if (peer->connection && peer->control.host_session == launcher->session)
            peer_close(peer);
}
