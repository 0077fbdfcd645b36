/* Sends a capture's events to a daemon, each process on a connection of its own. */
#pragma once

#include "client/capture/capture.h"
#include "client/recording/recording.h"

/* Starts the capture's session in `recording`, and returns once it has ended. */
int player_play(struct capture_reader *reader, const struct location *location, struct recording *recording,
                struct failure *why);
