/* The requests about a user's database as a whole: its status, and removing sessions. */
#pragma once

#include "daemon/peer.h"

void upkeep_answer_status(struct peer *peer);

/* Takes `*envelope` unless it fails. */
int upkeep_remove(struct peer *peer, Wire__Envelope **envelope, struct failure *why);
