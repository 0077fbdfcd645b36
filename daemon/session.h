/* A session as the event loop sees it: shared by its launcher and its processes, and ended once they are heard out. */
#pragma once

#include "common/clock.h"
#include "daemon/peer.h"

/* How long a session's end, or the daemon's, waits for clients that are still alive. */
#define GRACE_NS NS_PER_S

enum {
    SESSION_TOKEN_BYTES = 16
};

enum session_phase {
    SESSION_RUNNING,
    SESSION_ENDING, /* Its processes are being heard out. */
    SESSION_ENDED,
};

struct session {
    unsigned references;
    char token[2 * SESSION_TOKEN_BYTES + 1];
    enum session_phase phase;
    int64_t ending_since_ns;

    /* What the writer has reported. */
    struct tally committed;
    bool is_capped;
    bool has_failed;
    struct failure failure;

    struct stored_session stored;
    struct job end_job;
};

/* Returns it with one reference, or NULL. */
struct session *session_new(uid_t uid, uint64_t max_bytes);

/* Returns a new reference to the user's session with that token, or NULL if it has none that takes processes. */
struct session *session_find(const struct server *server, uid_t uid, const char *token);

void session_drop(struct session *session);

/* Takes note of how one of a member's jobs went, and tells the processes if that brought the session to its cap. */
void session_note_job(struct peer *member, const struct job *job);

/* Both begin the end, unless it has begun. The first also answers the launcher when all is stored. */
void session_end_as_told(struct peer *launcher, const Wire__SessionEnd *end);
void session_end_with_connection(struct peer *launcher);

/* Ends each session that no longer has to wait. Returns whether any still does. */
bool sessions_advance(struct server *server);
