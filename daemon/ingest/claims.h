/* Tells the sessions that a live daemon is writing from those that a dead one left running. */
#pragma once

#include "daemon/ingest/store.h"

/* Claims the session until the store is closed. A store's first claim also ends each session that nobody claims. */
int claims_add(struct store *store, int64_t session_id);

/* Ends each session that is marked as running, and that nobody claims. */
int claims_end_abandoned(struct store *store);
