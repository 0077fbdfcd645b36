/* Which database each user's sessions go to. */
#pragma once

#include "daemon/writer.h"

struct account {
    uid_t uid;
    char *database_path; /* Absolute. */
    struct writer *writer;
    bool is_open; /* The writer has opened the database. */
    struct account *next;
};

/* Starts zeroed. */
struct accounts {
    uv_loop_t *loop;
    char *state_dir; /* NULL in a private daemon. */
    struct account *list;
};

/* Serves every user, each from STATE_DIR/UID/gputrace.db. */
int accounts_open_shared(struct accounts *accounts, uv_loop_t *loop, const char *state_dir, struct failure *why);

/* Serves only the user who runs the daemon, from a file that is opened now. */
int accounts_open_private(struct accounts *accounts, uv_loop_t *loop, const char *database_path, struct failure *why);

int accounts_get(struct accounts *accounts, uid_t uid, struct account **out, struct failure *why);

/* Every job must be done. */
void accounts_close(struct accounts *accounts);
