/* The probes of one twin, for the collectors that were chosen. */
#pragma once

#include "sass/measures.h"
#include "sass/memory_probe.h"
#include "sass/user/probe.h"
#include "sass/warp_probe.h"

/* The compiled probes that come with gputrace. */
enum routine {
    ROUTINE_RECORD,
    ROUTINE_NOTE_START,
    ROUTINE_COUNT_THREAD,
    ROUTINE_NOTE_POSITION,
    ROUTINE_COUNT,
};

struct routines {
    struct compiled_probe *code[ROUTINE_COUNT];
};

/* Borrows the cubins of injector/probes. Release `*out` even if it fails. */
int routines_open(struct bytes records, struct bytes notes, struct routines *out, struct failure *why);
void routines_release(struct routines *routines);

struct probe_choice {
    unsigned collectors;
    bool timestamps;
    const struct user_tool *tool; /* NULL for none. */
};

enum {
    PROBE_SET_MOST = ROUTINE_COUNT + 9,
};

/* It points into itself, so it must not move. */
struct probe_set {
    struct probe *list[PROBE_SET_MOST];
    unsigned count;

    struct recorder recorders[ROUTINE_COUNT];
    struct caller start, path, positions, accesses, values;
    struct warp_probe warps;
    struct memory_probe memory;
    struct guard_probe guards;
    struct probe *user;
};

/* Returns 0 or -ENOMEM. */
int probe_set_init(struct probe_set *set, struct probe_choice choice, const struct measures *measures,
                   const struct routines *routines);
void probe_set_release(struct probe_set *set);

static inline void probe_set_release_auto(struct probe_set *set)
{
    probe_set_release(set);
}
