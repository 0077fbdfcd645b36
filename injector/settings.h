/* What the environment asks of the injector. It is read once, before any other thread of ours exists. */
#pragma once

#include "common/selection.h"
#include "sass/reservation.h"

struct settings {
    struct selection selection;
    const char *socket_path;
    const char *session_token; /* NULL without a launcher. */
    bool launches_block;       /* The driver's own CUDA_LAUNCH_BLOCKING. */
    bool tier_is_forced;
    enum register_tier tier;
    uint32_t ring_count;
    uint32_t ring_bytes;
    uint32_t stall_ms; /* How long the daemon may take nothing before we give it up. */
};

extern struct settings settings;

int settings_read(struct failure *why);

/* Returns NULL for a variable that is unset or empty. */
const char *environment_text(const char *name);

static inline bool settings_collect(enum collector collector)
{
    return settings.selection.collectors & collector;
}
