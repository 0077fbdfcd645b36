/* What a trace that has ended leaves in a context. Its twins may still be running, so this waits for a quiet moment. */
#pragma once

#include "common/bytes.h"
#include "injector/channel/channel.h"
#include "injector/positions.h"
#include "injector/twins/slots.h"

/* Starts zeroed. */
struct leftovers {
    struct slots *slots;
    struct channel *channel;
    struct positions *positions;
    struct buffer twins; /* CUmodules. */
};

static inline bool leftovers_remain(const struct leftovers *leftovers)
{
    return leftovers->slots || leftovers->channel || leftovers->positions || leftovers->twins.size;
}

/* For these two the context must be current and quiet. No graph may be launched with one of the twins afterwards. */
void leftovers_free_memory(struct leftovers *leftovers);

/* Nor may any graph still hold one. */
void leftovers_unload_twins(struct leftovers *leftovers);

/* For a context that has been destroyed, and has taken the driver's side of them with it. */
void leftovers_release(struct leftovers *leftovers);
