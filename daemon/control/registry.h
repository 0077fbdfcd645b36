/* The processes that can be attached, each known by its control connection. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "proto/frame.h"

struct peer;

enum registrant_state {
    REGISTRANT_FREE,
    REGISTRANT_ATTACHING, /* It has not answered the Attach yet. */
    REGISTRANT_ATTACHED,
};

/* Lives as long as its control connection. */
struct registrant {
    struct peer *peer;
    pid_t pid;
    Wire__Registration registration; /* Its texts are cut short, and its own. */

    enum registrant_state state;
    /* The rest holds unless it is free. */
    struct peer *launcher; /* NULL once that has gone. */
    uid_t attached_uid;
    int64_t session_id;
    bool may_connect; /* Its trace connection is still to come. */
    bool is_detaching;

    struct registrant *prev, *next;
};

/* Starts zeroed. */
struct registry {
    struct registrant *registrants; /* In order of pid. */
};

int registry_add(struct registry *registry, struct peer *peer, const Wire__Registration *registration,
                 struct failure *why);

/* Returns NULL unless the process is registered, and `uid` is its owner or root. */
struct registrant *registry_find(const struct registry *registry, pid_t pid, uid_t uid);

void registry_send_listing(const struct registry *registry, struct peer *asker, pid_t after_pid);

/* Takes the registrant out, as its connection closes. */
void registry_remove(struct registry *registry, struct registrant *registrant);
