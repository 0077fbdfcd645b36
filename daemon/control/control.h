/* Live attach, as the rest of the daemon sees it. */
#pragma once

#include "daemon/control/registry.h"

/* A peer's part in it. Starts zeroed. */
struct control_state {
    struct registrant *registrant; /* Set for a control connection. */
    /* A launcher's. */
    int64_t session_id;
    struct invitation *invitations;
    /* It carries an attached process's trace in the name of the user who attached, and may do nothing else. */
    bool is_guest;
};

/* Sees each message first. Returns 1 if it has dealt with it, 0 to pass it on, or an error to refuse the peer with. */
int control_handle(struct peer *peer, const Wire__Envelope *envelope, struct failure *why);

/* Ends whatever depends on the peer, as its connection closes. */
void control_forget(struct peer *peer);
