/* Writes a session's row. */
#pragma once

#include <sys/types.h>

#include "daemon/ingest/store.h"
#include "proto/gputrace.pb-c.h"

struct tally {
    uint64_t processes;
    uint64_t launches;
    uint64_t records;
    uint64_t records_lost;
    uint64_t stored_bytes;
};

/* Starts zeroed but for `uid` and `max_bytes`, which never change. */
struct stored_session {
    uid_t uid;
    uint64_t max_bytes;
    int64_t id;
    struct tally tally;
    struct tally flushed;
    /* One of its senders was cut short or refused. The others go on. */
    bool lacks_an_end;
    bool has_gpu_fault;
    bool lost_records_to_cap;
    bool is_at_quota; /* The quota has capped it, though `max_bytes` has not. */
    /* Some of its writes were refused or rolled back, so the ids held for it may name no row, or another session's. */
    bool is_truncated;
    const char *truncation_cause;
    struct failure truncation;
};

enum session_state {
    SESSION_COMPLETE,
    SESSION_CRASHED,
    SESSION_INTERRUPTED,
    SESSION_TRUNCATED,
};

struct session_outcome {
    enum session_state state;
    int64_t end_ns;
    /* 0 and false unless a launcher saw the program end. */
    bool has_exit_status;
    int exit_status;
    int signal;
};

int sessions_start(struct store *store, struct stored_session *session, const Wire__SessionStart *start);
int sessions_flush(struct store *store, struct stored_session *session);
int sessions_end(struct store *store, const struct stored_session *session, const struct session_outcome *outcome);

/* Sets the state to `truncated`, with a diagnostic, if that is not done yet. */
int sessions_mark_truncated(struct store *store, const struct stored_session *session);
