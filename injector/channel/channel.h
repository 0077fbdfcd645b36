/* One context's rings: their memory on both sides of the bus, and the drain that empties them. */
#pragma once

#include "injector/channel/drain.h"
#include "injector/nvidia.h"

struct channel;

/* The context must be current and quiet. The rings are ready once the copies queued on `stream` are done. */
int channel_open(CUstream stream, drain_sink *sink, struct channel **out, struct failure *why);

/* Fills in all that a probe needs to find the rings. */
void channel_describe(const struct channel *channel, struct twin_argument *argument);

/* Within a lap of each ring, warps stop writing to it, and count their records as capped. */
void channel_close(struct channel *channel);

/* Closes it, and throws away what still comes. It is read until it is freed, so that no warp waits. */
void channel_retire(struct channel *channel);

/* The context must be current and quiet. */
CUresult channel_deallocate(struct channel *channel);

/* As drain_caught_up_ns. */
int64_t channel_caught_up_ns(const struct channel *channel);

void channel_note_fault(struct channel *channel);

/* After channel_deallocate, or for a context that has been destroyed, and has taken the driver's side of the channel
 * with it. */
void channel_free(struct channel *channel);
