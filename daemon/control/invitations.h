/* The sockets at which a private daemon waits for the processes that its launcher wants: see proto/rendezvous.h. */
#pragma once

#include "daemon/peer.h"

/* It lasts until it is withdrawn, and keeps other private daemons from the process meanwhile. */
int invitations_add(struct peer *launcher, pid_t pid, struct failure *why);

/* Returns whether there was one. */
bool invitations_withdraw(struct peer *launcher, pid_t pid);

void invitations_withdraw_all(struct peer *launcher);
