/* The protocol: which message a peer may send when, and what answers it. */
#pragma once

#include "daemon/peer.h"

/* Refuses the peer if the frame is damaged or out of place. */
void requests_handle(struct peer *peer, struct bytes payload);

/* Takes the checkpoint with which a connection has ended as its ProcessEnd. */
void requests_end_at_checkpoint(struct peer *peer);
