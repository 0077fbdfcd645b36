/* Neither request names a user or a path: each is about the database of whoever asks. */
#include "daemon/upkeep.h"

#include "daemon/admission.h"
#include "daemon/log.h"
#include "daemon/removal.h"
#include "proto/envelope.h"

void upkeep_answer_status(struct peer *peer)
{
    const struct account *account = peer->account;
    const struct limits *limits = &account->limits;
    struct quota_use use = quota_measure(account->database_path, limits->quota_bytes);
    Wire__Status status = WIRE__STATUS__INIT;
    status.version = GPUTRACE_VERSION;
    status.used_bytes = use.used_bytes;
    status.has_quota_bytes = use.allowed_bytes != UNLIMITED;
    status.quota_bytes = use.allowed_bytes;
    status.has_keep_bytes = limits->keep_bytes != UNLIMITED;
    status.keep_bytes = limits->keep_bytes;
    status.has_keep_ns = limits->keep_ns != UNLIMITED;
    status.keep_ns = limits->keep_ns;
    status.connections = admission_count_peers(peer->server, peer->owner_uid);
    status.has_max_connections = limits->connections != UNLIMITED;
    status.max_connections = limits->connections;
    if (connection_keeps_up(peer->connection))
        peer_answer(peer, &ENVELOPE(STATUS, status, &status));
}

static void on_removed(struct removal *removal)
{
    struct peer *peer = removal->owner;
    const struct purge *purge = &removal->purge;
    Wire__Removed removed = WIRE__REMOVED__INIT;
    removed.session_ids = (int64_t *)purge->removed.data;
    removed.n_session_ids = purge->removed.size / sizeof(int64_t);
    removed.used_bytes = quota_measure(peer->account->database_path, UNLIMITED).used_bytes;
    removed.is_space_held = purge->is_space_held;
    if (removal->job.error)
        peer_refuse(peer, NULL, removal->job.why.message);
    else
        peer_answer(peer, &ENVELOPE(REMOVED, removed, &removed));
    if (!removal->job.error && removed.n_session_ids && !purge->rule.is_dry_run)
        log_line(LOG_INFO, "user %u removed %zu of their sessions", (unsigned)peer->uid, removed.n_session_ids);
    envelope_free(TAKE(peer->removal_request));
    peer_finish_job(peer, 0);
}

int upkeep_remove(struct peer *peer, Wire__Envelope **envelope, struct failure *why)
{
    const Wire__RemovalRequest *request = (*envelope)->removal_request;
    if (peer->uid != peer->owner_uid)
        return FAIL(why, -EPERM, "a container's further users cannot remove sessions; do that as the user who owns it");
    if (!connection_keeps_up(peer->connection))
        return FAIL(why, -EPROTO, "earlier answers must be read before a RemovalRequest");
    struct purge_rule rule =
        request->by_retention ? removal_rule_of_retention(peer->account) : (struct purge_rule){ 0 };
    rule.ids = request->session_ids;
    rule.id_count = request->n_session_ids;
    rule.ended_before_ns = request->ended_before_ns;
    rule.is_dry_run = request->dry_run;
    int err = removal_start(peer->account, rule, on_removed, peer, why);
    if (err)
        return err;
    peer->removal_request = TAKE(*envelope);
    peer->awaits_answer = true;
    peer_hold(peer);
    return 0;
}
