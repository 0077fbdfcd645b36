/* Counts a connection against its owner, who may be another than its user. */
#include "daemon/admission.h"

#include <inttypes.h>
#include <signal.h>
#include <utlist.h>

#include "daemon/peer.h"
#include "daemon/service/subordinates.h"
#include "proto/envelope.h"
#include "proto/socket.h"

/* A connection from a subordinate id, while its owner is looked up off the loop. */
struct applicant {
    uv_work_t lookup;
    struct server *server;
    int fd;
    uid_t uid;
    uid_t owner_uid;
    struct subordinate_range range;
    struct applicant *prev, *next;
};

size_t admission_count_peers(const struct server *server, uid_t uid)
{
    size_t count = 0;
    for (const struct peer *peer = server->peers; peer; peer = peer->next)
        count += peer->connected_owner_uid == uid;
    return count;
}

static void turn_away(int fd, uint64_t most)
{
    struct failure why;
    failure_describe(&why,
                     "you have %" PRIu64 " connections to gputraced, the most that a user may; end some of "
                     "those programs, or ask an administrator to raise `connections`",
                     most);
    Wire__Refusal refusal = WIRE__REFUSAL__INIT;
    refusal.message = why.message;
    socket_send(fd, &ENVELOPE(REFUSAL, refusal, &refusal), 0, NULL);
    close(fd);
}

static void admit(struct server *server, int fd, uid_t uid, uid_t owner_uid)
{
    uint64_t most = accounts_limits(&server->accounts, owner_uid).connections;
    if (admission_count_peers(server, owner_uid) < most)
        peer_accept(server, fd, uid, owner_uid);
    else
        turn_away(fd, most);
}

static void look_up(uv_work_t *lookup)
{
    struct applicant *applicant = lookup->data;
    applicant->owner_uid = subordinates_find_owner(applicant->uid, &applicant->range);
}

static void start_next_lookup(struct server *server, uid_t first_id);

static void on_looked_up(uv_work_t *lookup, int status)
{
    (void)status;
    AUTO(free) struct applicant *applicant = lookup->data;
    struct server *server = applicant->server;
    DL_DELETE(server->applicants, applicant);
    if (server->stopping_since_ns)
        close(applicant->fd);
    else
        admit(server, applicant->fd, applicant->uid, applicant->owner_uid);
    start_next_lookup(server, applicant->range.first_id);
}

/* A range has one at a time, so that a flood from one leaves threads for the others. */
static void start_next_lookup(struct server *server, uid_t first_id)
{
    struct applicant *applicant;
    DL_SEARCH_SCALAR(server->applicants, applicant, range.first_id, first_id);
    if (!applicant)
        return;
    /* The pool's threads inherit the mask, and outlive the handlers. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    applicant->lookup.data = applicant;
    uv_queue_work(&server->loop, &applicant->lookup, look_up, on_looked_up);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void apply(struct server *server, int fd, uid_t uid, const struct subordinate_range *range)
{
    uint64_t ahead = 0, most = accounts_limits(&server->accounts, range->first_id).connections;
    for (const struct applicant *other = server->applicants; other; other = other->next)
        ahead += other->range.first_id == range->first_id;
    if (ahead >= most) {
        turn_away(fd, most);
        return;
    }
    struct applicant *applicant = malloc(sizeof *applicant);
    if (!applicant) {
        close(fd);
        return;
    }
    *applicant = (struct applicant){ .server = server, .fd = fd, .uid = uid, .range = *range };
    DL_APPEND(server->applicants, applicant);
    if (!ahead)
        start_next_lookup(server, range->first_id);
}

/* It asks the system only about an id that has no connection yet, so that a flood of them stays cheap. */
void admission_decide(void *owner, int fd, uid_t uid)
{
    struct server *server = owner;
    const struct peer *known;
    DL_SEARCH_SCALAR(server->peers, known, connected_uid, uid);
    struct subordinate_range range;
    if (!known && server->accounts.state_dir && subordinates_find_range(uid, &range))
        apply(server, fd, uid, &range);
    else
        admit(server, fd, uid, known ? known->connected_owner_uid : uid);
}
