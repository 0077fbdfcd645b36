/* Counts a connection against its owner, who may be another than its user. */
#include "daemon/admission.h"

#include <inttypes.h>

#include "daemon/peer.h"
#include "daemon/service/subordinates.h"
#include "proto/envelope.h"
#include "proto/socket.h"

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

/* It asks the system only about an id that has no connection yet, so that a flood of them stays cheap. */
static uid_t find_owner(const struct server *server, uid_t uid)
{
    for (const struct peer *peer = server->peers; peer; peer = peer->next)
        if (peer->connected_uid == uid)
            return peer->connected_owner_uid;
    return server->accounts.state_dir ? subordinates_find_owner(uid) : uid;
}

void admission_decide(void *owner, int fd, uid_t uid)
{
    struct server *server = owner;
    uid_t owner_uid = find_owner(server, uid);
    uint64_t most = accounts_limits(&server->accounts, owner_uid).connections;
    if (admission_count_peers(server, owner_uid) < most)
        peer_accept(server, fd, uid, owner_uid);
    else
        turn_away(fd, most);
}
