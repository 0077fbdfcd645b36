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

/* The collectors that fill nothing but streams, and so stop at the size cap. */
#define COLLECT_ONLY_STREAMS (COLLECT_STREAMS & ~COLLECT_WARPS)

/* Whether any of these is on. */
static inline bool settings_collect(unsigned collectors)
{
    return settings.selection.collectors & collectors;
}

static inline bool settings_instrument(void)
{
    return selection_instruments(&settings.selection);
}

/* Whether twins write to the rings. */
bool settings_stream(void);
