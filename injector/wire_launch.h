/* Sends launches to the daemon. */
#pragma once

#include "injector/launches.h"

/* Sends the launch as unfinished, so that its chunks can follow. */
void wire_launch_announce(const struct launch *launch);

/* Sends a list of launches as finished, waiting for room in the uplink. */
void wire_launch_finish(const struct launch *list);
