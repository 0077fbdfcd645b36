/* Writes diagnostics: the clients' own, and what the daemon notices. */
#pragma once

#include "daemon/ingest/store.h"
#include "proto/gputrace.pb-c.h"

struct diagnostic {
    int64_t session_id;
    int64_t process_id; /* 0 for none. */
    int64_t launch_id;  /* 0 for none. */
    Wire__Diagnostic__Severity severity;
    const char *cause;
    uint64_t count;
    const char *message;
};

static inline struct diagnostic diagnostic_error(const char *cause, uint64_t count, const char *message)
{
    return (struct diagnostic){
        .severity = WIRE__DIAGNOSTIC__SEVERITY__ERROR, .cause = cause, .count = count, .message = message
    };
}

/* Adds to the count of an equal one, if there is any. */
int diagnostics_add(struct store *store, const struct diagnostic *diagnostic);

int diagnostics_add_sent(struct store *store, int64_t session_id, int64_t process_id, const Wire__Diagnostic *sent);
