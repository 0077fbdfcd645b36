/*
 * Once a node's function has changed, the driver replays its graph more slowly for good. So in a paused process, a
 * second executable graph holds the twins, and is launched in place of the program's while that has never been updated.
 * Each function needs the exec's lock, which also guards its understudy during a replay.
 */
#pragma once

#include "injector/contexts.h"

struct exec;

/* Starts zeroed, which is an exec that can have none. */
struct understudy {
    CUgraph blueprint; /* The source as it was instantiated. */
    struct context *context;
    bool is_outdated;
    _Atomic(CUgraphExec) handle; /* In the table of execs, as any other. */
    CUevent last_replay;
    bool is_on; /* It made the last replay. */
};

/* Right after the program has instantiated the exec. */
void understudy_keep_blueprint(struct exec *exec);

/* Returns the understudy, or NULL if the exec must replay itself. The caller must be at no context's gate. */
struct exec *understudy_step_in(struct exec *exec, const struct context *stream_context);
void understudy_note_replay(const struct exec *exec, CUstream stream);

/*
 * Before the exec replays itself, since its replays run in order whatever their streams. If this returns true and that
 * replay takes place, the understudy steps out. One that is refused may be tried again on another stream.
 */
bool understudy_hand_over(const struct exec *exec, CUstream stream);
void understudy_step_out(struct exec *exec);

/* Before the program destroys the exec. */
void understudy_release(struct exec *exec);

/* These two need no lock. The context must be current and quiet for the second, which passes over execs in use. */
bool understudies_remain(const struct context *context);
void understudies_dismiss(const struct context *context);
