/* The processes of one attach, each on its way from being found to being left. */
#pragma once

#include "client/attach/census.h"
#include "client/recording/recording.h"
#include "common/selection.h"

enum target_phase {
    TARGET_AWAITED, /* It has not registered with the session's daemon yet. */
    TARGET_ASKED,
    TARGET_ATTACHED,
    TARGET_DETACHING,
    TARGET_DONE,
};

struct target {
    const struct gpu_process *process;
    pid_t daemon_pid; /* The daemon's name for it. */
    enum target_phase phase;
    int64_t deadline_ns; /* When this phase ends at the latest, on the monotonic clock. */
};

/* Starts zeroed but for the first three. */
struct targets {
    struct recording *recording;
    const struct selection *selection;
    int64_t duration_ns; /* How long each process is traced, or 0 for no limit. */

    struct target *list;
    size_t count;
    size_t attached_count; /* How many ever were. */
    bool is_ending;
    bool has_failed;
};

void targets_add(struct targets *targets, const struct gpu_process *process);

/* Once the session has started, gives each process the injector if it has none, and a way to find the daemon. */
void targets_summon(struct targets *targets);

/* Asks the processes that have registered, and acts on the deadlines that have passed. */
void targets_advance(struct targets *targets);

/* Takes the daemon's `attached` or `detached`, and ignores anything else. */
void targets_take_news(struct targets *targets, const Wire__Envelope *envelope);

/* Has every process detach. */
void targets_end(struct targets *targets);

/* When targets_advance is next due, on the monotonic clock. */
int64_t targets_next_deadline_ns(const struct targets *targets);

bool targets_are_done(const struct targets *targets);

/* Says it, and stores it in the session as a diagnostic. */
void targets_report_failure(struct targets *targets, const char *message);
