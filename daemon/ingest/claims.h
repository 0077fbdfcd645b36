/* Tells the sessions that a live daemon is writing from those that a dead one left running. */
#pragma once

#include "daemon/ingest/store.h"

/* Claims the session until the store is closed. A store's first claim also ends each session that nobody claims. */
int claims_add(struct store *store, int64_t session_id);
