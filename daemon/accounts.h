/* Which database each user's sessions go to, and within which limits. */
#pragma once

#include "daemon/service/config.h"
#include "daemon/writer.h"

struct account {
    struct accounts *accounts;
    uid_t uid;
    char *database_path; /* Absolute. */
    struct limits limits;

    struct writer *writer; /* Never NULL while it has users. */
    bool is_open;          /* The writer has opened the database. */
    unsigned users;        /* Peers, removals and the closing job. */
    unsigned removals;
    int64_t unused_since_ns;
    int64_t sweep_due_ns; /* 0 for none. */
    struct job closing_job;

    /* See pacing.h. */
    size_t gathering_bytes;
    struct peer *waiting;

    struct account *next;
};

/* Starts zeroed but for `loop` and `config`. */
struct accounts {
    uv_loop_t *loop;
    const struct config *config;
    char *state_dir; /* NULL in a private daemon. */
    struct account *list;
    int64_t sweep_all_due_ns;
    bool is_stopping;
};

/* Serves every user, each from STATE_DIR/UID/gputrace.db. */
int accounts_open_shared(struct accounts *accounts, const char *state_dir, struct failure *why);

/* Serves only the user who runs the daemon, from a file that is opened now. */
int accounts_open_private(struct accounts *accounts, const char *database_path, struct failure *why);

/* A private daemon has no quota and no bound on connections. */
struct limits accounts_limits(const struct accounts *accounts, uid_t uid);

/* Follows a change of the config. */
void accounts_apply_limits(struct accounts *accounts);

/* The account lasts as long as `accounts`, but may have no writer. */
int accounts_find(struct accounts *accounts, uid_t uid, struct account **out, struct failure *why);

/* The account has a writer until account_drop. */
int accounts_get(struct accounts *accounts, uid_t uid, struct account **out, struct failure *why);
void account_drop(struct account *account);

/* Does nothing if it has one. */
int account_start_writer(struct account *account, struct failure *why);

/* Has an unused writer close its file, and then ends its thread, unless the user has come back. */
void account_retire_writer(struct account *account);

bool accounts_are_in_use(const struct accounts *accounts);

/* None may be in use. */
void accounts_close(struct accounts *accounts);
