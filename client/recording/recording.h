/* One session from the launcher's side: the daemon that stores it, its start, its end and its summary. */
#pragma once

#include "client/location.h"
#include "client/recording/private_daemon.h"
#include "client/recording/staging.h"
#include "proto/frame.h"

/* Starts zeroed. */
struct recording {
    const struct location *location;
    char *socket_path;
    struct greeted_daemon daemon;
    bool is_connected;
    struct private_daemon private_daemon;
    struct staging staging;
    int64_t session_id;
    char *token;
    bool awaits_progress;
    int64_t asked_ns; /* When recording_check_daemon last asked. */
    /* The first thing that went wrong once the session had started. It waits for the end, as the program runs on. */
    int error;
    struct failure failure;
};

/* Starts a session with the service, or else with a private daemon. */
int recording_start(struct recording *recording, const struct location *location, const Wire__Envelope *start,
                    struct failure *why);

/* Sends a message that has no answer, or the SessionEnd. */
void recording_send(struct recording *recording, const Wire__Envelope *envelope);

/* Returns a Progress for the caller to free, or NULL if there is none at once. */
Wire__Envelope *recording_ask_progress(struct recording *recording);

/* For a caller of recording_receive_any, to call often: asks for a Progress, and gives up a daemon that is frozen. */
void recording_check_daemon(struct recording *recording);

/* Returns the next message for the caller to free, or NULL once there is an error. */
Wire__Envelope *recording_receive_any(struct recording *recording);

/* After the SessionEnd, waits until everything is stored. */
void recording_await_stored(struct recording *recording);

/* Prints the summary, and any failure to store the session. Returns false if there was one. */
bool recording_report(struct recording *recording);

void recording_release(struct recording *recording);

static inline void recording_release_auto(struct recording *recording)
{
    recording_release(recording);
}
