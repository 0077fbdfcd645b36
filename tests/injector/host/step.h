/* One step of the host program: a verb and its options, as in "launch kernel=plain grid=4". */
#pragma once

#include "tests/injector/double/control.h"

enum {
    /* Steps name their contexts, streams and code by numbers below this. */
    MOST_HANDLES = 8,
};

/* Each step uses the context that is `context=N`, or 0, and the stream that is `stream=N`, or the default one. */
extern CUcontext step_contexts[MOST_HANDLES];
extern CUstream step_streams[MOST_HANDLES];
extern struct outcome step_outcome;

struct word {
    char text[128];
};

struct word step_word(const char *step, const char *option, const char *fallback);
long step_number(const char *step, const char *option, long fallback);

static inline CUstream *step_stream(const char *step)
{
    return &step_streams[step_number(step, "stream", 0)];
}

typedef CUresult verb(const char *step);

/* code.c. `code=N` names a module or library, and `kernel=NAME` one of its kernels. */
verb load_module, load_library, unload, load_function, get_module, set_attribute, set_constant, print_total;

/* A CUkernel, if the code is a library. */
CUfunction step_function(const char *step);

/* forks.c */
verb fork_child, begin_fork, end_fork, keep_forking, stop_forking;

/* Sets the exit handler that runs last, and the fork handler that does. */
void watch_children(void);

/* launch.c */
verb launch;

/* lingering.c */
verb loop, stop_loops, print_holdings, load_agent, push_or_pop_range, reuse_descriptors, check_descriptors;

/* main.c */
verb launch_graph, join_threads;
