/* The ways in which a user, or the loss of one, ends an attach. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/failure.h"

struct stop_watch {
    int signal_fd;
    sigset_t own_mask; /* As it was before. */
    bool watches_input;
    bool watches_output;
};

enum stop_event {
    STOP_NOTHING,
    STOP_READABLE, /* The other descriptor is. */
    STOP_SIGNALLED,
    STOP_HUNG_UP, /* It comes only once. */
};

/* From here on, the signals that would end or suspend this process wait for stop_watch_wait. */
int stop_watch_open(struct stop_watch *watch, bool watches_input, struct failure *why);

enum stop_event stop_watch_wait(struct stop_watch *watch, int other_fd, int64_t timeout_ns);

/* Drops the signals that have come. Later ones end this process, should the user tire of waiting. */
void stop_watch_close(struct stop_watch *watch);
