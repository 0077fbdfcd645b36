/* What a test program may ask of the double, beyond the driver's own interface. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

/* The parameters with which every kernel in kernels.cu starts. */
struct job {
    struct outcome *outcome;
    int32_t trips;
    char action;
};

struct outcome {
    /* Each launch adds a hash of all that could change a real kernel's result: its code, arguments and state. */
    _Atomic uint64_t digest;
    _Atomic int is_released;
};

enum action {
    ACTION_WORK = 'w',
    ACTION_NAP = 'n',
    ACTION_SPIN = 's', /* Until the outcome is released. */
    ACTION_RELEASE = 'r',
    ACTION_FAULT = 'f',
};

enum quirk {
    QUIRK_IGNORES_SWAPS = 1 << 0,
    QUIRK_REFUSES_TWINS = 1 << 1,
    QUIRK_GARBLES_CUBINS = 1 << 2, /* Only as CUPTI shows them. */
    QUIRK_HIDES_CALLS = 1 << 3,    /* No callback for API calls, as for the driver's internal launches. */
    QUIRK_CUPTI_IS_TAKEN = 1 << 4,
    QUIRK_DROPS_ACTIVITY = 1 << 5,
    QUIRK_TWINS_MISCOMPUTE = 1 << 6, /* This and the next are only for the self-test's kernel. */
    QUIRK_TWINS_HANG = 1 << 7,
    QUIRK_MEMORY_IS_FULL = 1 << 8,
    QUIRK_REFUSES_CHANGED_GRAPHS = 1 << 9,
    QUIRK_REFUSES_GRAPHS = 1 << 10,
};

extern _Atomic unsigned double_quirks;

/*
 * For programs that take no steps, such as gputrace's own, the environment sets the double up:
 *   DOUBLE_INIT_ERROR   what cuInit returns; if negative, the signal that it raises
 *   DOUBLE_CUPTI_ERROR  what cuptiSubscribe returns
 *   DOUBLE_QUIRKS, DOUBLE_DEVICES, DOUBLE_SM, DOUBLE_COMPUTE_MODE
 */
long double_setting(const char *variable, long fallback);

/* These fail only the injector's calls: all of one function, or its Nth call of the driver, counted from 1. */
extern const char *_Atomic double_failing_function;
extern _Atomic int double_failing_call;

/* Count the calls of the injector's own threads, and not those in callbacks. The two interleave differently each time.
 */
extern _Atomic bool double_fails_in_background;

/* What has been asked for and not given back, by the program and the injector alike. */
extern struct double_holdings {
    _Atomic int memories, modules, streams, events;
    _Atomic int executables, changed_executables; /* Graphs, and those in which a node has been set. */
    _Atomic bool has_subscriber, records_kernels;
} double_holdings;

enum {
    MOST_PLANTED = 64,
};

/* What twins cannot tell from their argument. Set it before the first launch. */
extern struct double_probes {
    uint32_t counting_blocks; /* 0 if a stripe has no other counters before those of the threads. */
    /* What each warp adds on each trip to the counters that follow those of the counting blocks. */
    uint64_t planted[MOST_PLANTED];
    uint32_t event_id;
} double_probes;

/* cuda.h declares these only for programs that are compiled for per-thread default streams. */
__typeof__(cuLaunchKernel) cuLaunchKernel_ptsz;
__typeof__(cuLaunchKernelEx) cuLaunchKernelEx_ptsz;
__typeof__(cuLaunchCooperativeKernel) cuLaunchCooperativeKernel_ptsz;
