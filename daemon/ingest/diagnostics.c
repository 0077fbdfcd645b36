/* One row for each distinct diagnostic, however often it is reported. */
#include "daemon/ingest/diagnostics.h"

int diagnostics_add(struct store *store, const struct diagnostic *diagnostic)
{
    static const char *const SEVERITIES[] = {
        [WIRE__DIAGNOSTIC__SEVERITY__INFO] = "info",
        [WIRE__DIAGNOSTIC__SEVERITY__WARNING] = "warning",
        [WIRE__DIAGNOSTIC__SEVERITY__ERROR] = "error",
    };
    return STORE_RUN(store, NULL,
                     "INSERT INTO stored_diagnostics "
                     "(session_id, process_id, launch_id, severity, cause, count, message) "
                     "VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count",
                     sql_int(diagnostic->session_id), sql_id(diagnostic->process_id), sql_id(diagnostic->launch_id),
                     sql_text(SEVERITIES[diagnostic->severity]), sql_text(diagnostic->cause),
                     sql_int(diagnostic->count), sql_text(diagnostic->message));
}

int diagnostics_add_sent(struct store *store, int64_t session_id, int64_t process_id, const Wire__Diagnostic *sent)
{
    struct diagnostic diagnostic = {
        .session_id = session_id,
        .process_id = process_id,
        .severity = sent->severity,
        .cause = sent->cause,
        .count = sent->count,
        .message = sent->message,
    };
    /* The loss that it reports may be of the launch itself, so an unknown launch is no reason to refuse it. */
    int err = 0;
    if (sent->has_launch_seq)
        err = STORE_RUN(store, &diagnostic.launch_id,
                        "SELECT id FROM stored_launches WHERE session_id = ? AND process_id = ? AND seq = ?",
                        sql_int(session_id), sql_int(process_id), sql_int(sent->launch_seq));
    return err ?: diagnostics_add(store, &diagnostic);
}
