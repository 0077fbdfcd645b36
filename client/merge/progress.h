/* Tells which of two copies of a session is the later. */
#pragma once

/*
 * An SQL expression over stored_sessions AS s, which grows as the session is recorded and is 2^60 once it has ended.
 * Being found abandoned does not count: that happens to a copy of a running session too. One whose removal has begun is
 * 0.
 */
#define SESSION_PROGRESS                                                                                     \
    "iif(EXISTS (SELECT 1 FROM stored_diagnostics WHERE session_id = s.id AND cause = 'partly_removed'), 0," \
    " iif(s.end_ns IS NOT NULL, 1 << 60, s.record_count + s.lost_record_count"                               \
    " + (SELECT count(*) + count(exit_ns) FROM stored_processes WHERE session_id = s.id)"                    \
    " + (SELECT count(*) + count(nullif(finished, 0)) FROM stored_launches WHERE session_id = s.id)"         \
    " + (SELECT count(*) + count(end_ns) FROM stored_ranges WHERE session_id = s.id)"                        \
    " + (SELECT count(*) + count(end_ns) FROM stored_allocations WHERE session_id = s.id)"                   \
    " + (SELECT count(*) FROM stored_copies WHERE session_id = s.id)"                                        \
    " + (SELECT count(nullif(cause, 'session_abandoned')) FROM stored_diagnostics WHERE session_id = s.id)))"
