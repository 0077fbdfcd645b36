/* A session's row, from its start to its end. */
#include "daemon/ingest/sessions.h"

#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "daemon/ingest/claims.h"
#include "daemon/ingest/diagnostics.h"

/* The lookup may ask a directory server, which is why the event loop does not do it. */
static void find_user_name(uid_t uid, char *name, size_t size_bytes)
{
    char strings[4096];
    struct passwd entry;
    struct passwd *found = NULL;
    if (getpwuid_r(uid, &entry, strings, sizeof strings, &found) == 0 && found)
        snprintf(name, size_bytes, "%s", found->pw_name);
    else
        snprintf(name, size_bytes, "%u", (unsigned)uid);
}

int sessions_start(struct store *store, struct stored_session *session, const Wire__SessionStart *start)
{
    char user[256];
    find_user_name(session->uid, user, sizeof user);
    int err = STORE_RUN(store, &session->id,
                        "INSERT INTO stored_sessions (command, host, user, job_id, collect, selection, start_ns,"
                        "  run_id, rank) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        sql_text(start->command), sql_text(start->host), sql_text(user), sql_text(start->job_id),
                        sql_text(start->collect), sql_text(start->selection), sql_int(start->start_ns),
                        sql_text(start->run_id), SQL_FIELD(start, rank));
    return err ?: claims_add(store, session->id);
}

int sessions_flush(struct store *store, struct stored_session *session)
{
    const struct tally *tally = &session->tally;
    if (memcmp(tally, &session->flushed, sizeof *tally) == 0)
        return 0;
    session->flushed = *tally;
    return STORE_RUN(store, NULL,
                     "UPDATE stored_sessions "
                     "SET launch_count = ?, record_count = ?, lost_record_count = ?, stored_bytes = ? WHERE id = ?",
                     sql_int(tally->launches), sql_int(tally->records), sql_int(tally->records_lost),
                     sql_int(tally->stored_bytes), sql_int(session->id));
}

int sessions_mark_truncated(struct store *store, const struct stored_session *session)
{
    int64_t marked = 0;
    int err = STORE_RUN(store, &marked,
                        "UPDATE stored_sessions SET state = 'truncated' WHERE id = ? AND state = 'running' RETURNING 1",
                        sql_int(session->id));
    if (err || !marked)
        return err;
    struct diagnostic diagnostic = diagnostic_error(session->truncation_cause, 1, session->truncation.message);
    diagnostic.session_id = session->id;
    return diagnostics_add(store, &diagnostic);
}

/* How the program died says more than that its trace is short, which follows from it. */
static enum session_state final_state(const struct stored_session *session, enum session_state program)
{
    if (program == SESSION_COMPLETE && session->has_gpu_fault)
        program = SESSION_CRASHED;
    bool is_short = session->lacks_an_end || session->lost_records_to_cap;
    return session->is_truncated || (program == SESSION_COMPLETE && is_short) ? SESSION_TRUNCATED : program;
}

int sessions_end(struct store *store, const struct stored_session *session, const struct session_outcome *outcome)
{
    static const char *const STATES[] = {
        [SESSION_COMPLETE] = "complete",
        [SESSION_CRASHED] = "crashed",
        [SESSION_INTERRUPTED] = "interrupted",
        [SESSION_TRUNCATED] = "truncated",
    };
    int err = session->is_truncated ? sessions_mark_truncated(store, session) : 0;
    if (err)
        return err;
    return STORE_RUN(
        store, NULL, "UPDATE stored_sessions SET state = ?, end_ns = ?, exit_status = ?, signal = ? WHERE id = ?",
        sql_text(STATES[final_state(session, outcome->state)]), sql_int(outcome->end_ns),
        SQL_FIELD(outcome, exit_status), sql_optional(outcome->signal != 0, outcome->signal), sql_int(session->id));
}
