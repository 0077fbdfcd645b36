/* One piece of work for a writer. Until `done`, it and all it points to belong to the writer's thread. */
#pragma once

#include "daemon/ingest/processes.h"

enum job_kind {
    JOB_OPEN,        /* Writes nothing, but fails if the database cannot be opened. */
    JOB_MESSAGE,     /* Stores `envelope`. */
    JOB_LOSS,        /* Stores a diagnostic with `cause` and the message in `why`. */
    JOB_END_SESSION, /* Stores `outcome`. */
    JOB_TASK,        /* Runs `task`, in a transaction of its own. */
    JOB_CLOSE,       /* Closes the database, which a later job opens again. */
};

struct job {
    enum job_kind kind;
    struct stored_session *session; /* NULL for JOB_OPEN, JOB_TASK and JOB_CLOSE. */
    struct stored_process *process; /* NULL for a launcher's. */
    Wire__Envelope *envelope;
    const char *cause;
    struct session_outcome outcome;
    int (*task)(struct store *store, struct job *job);

    /* Someone waits for it, so it is committed at once. */
    bool is_urgent;
    /* About how much memory it holds: what back-pressure counts. */
    size_t weight_bytes;
    /* Called on the event loop after the commit or failure, for each job in the order of submission. */
    void (*done)(struct job *job);
    void *owner;

    /* 0, -EPROTO if the sender is at fault, or the error that cut the session short. */
    int error;
    struct failure why;
    /* The session's figures, as committed with this job. */
    int64_t session_id;
    struct tally tally;
    bool is_at_quota;

    struct job *prev, *next;
};

/* The cause of the diagnostic that goes with a Refusal for bad input. */
#define CAUSE_BAD_INPUT "bad_input"

/* Each returns 0, even if the job alone has failed, or an error after which the transaction must be rolled back. */
int job_write(struct store *store, struct job *job);
int job_flush(struct store *store, struct job *job);

/* Fails a job whose transaction was rolled back, and its session with it. */
void job_abandon(struct job *job, int error, const struct failure *why);
