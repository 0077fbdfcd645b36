/* A twin is a second module, in which one kernel is instrumented. The program's own module is never changed. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "injector/skip.h"
#include "injector/twins/leftovers.h"
#include "injector/twins/module_state.h"
#include "sass/rewriter.h"

enum {
    TWIN_ATTRIBUTE_COUNT = 7,
};

/* One of those that a program can set, as the twin has it. */
struct twin_attribute {
    uint64_t version; /* 0 until it has been copied. */
    int value;
};

struct twin {
    CUmodule module;
    CUfunction function; /* NULL until it is loaded. */
    struct rewrite_result rewrite;
    struct constant_copy constants;
    bool is_lean;
    struct twin_attribute attributes[TWIN_ATTRIBUTE_COUNT];
    CUfunc_cache cache_config;
    struct obstacle obstacle;
    unsigned register_limit; /* Of the launch that met the obstacle. */
    _Atomic CUresult refusal;
};

/* Which of them a launch takes depends on the registers that its shape leaves. */
struct twin_pair {
    unsigned registers_without_spills; /* 0 until the kernel has been rewritten. */
    struct twin roomy;
    struct twin spilling;
};

/* One function's twins. */
struct twins {
    pthread_mutex_t lock;
    _Atomic CUfunc_cache cache_config;
    struct twin_pair full;
    struct twin_pair lean;
};

struct twin_order {
    unsigned register_limit;
    bool is_lean; /* Without the probes that only stream, for a session at its size cap. */
};

#define TWINS_INITIALIZER                 \
    {                                     \
        .lock = PTHREAD_MUTEX_INITIALIZER \
    }

struct function;

/* Finds or makes a twin that is ready to launch. The function's context must be current. */
enum skip_reason twins_get(struct function *function, struct twin_order order, struct twin **out, struct failure *why);

static inline bool twins_were_made(const struct twins *twins)
{
    return twins->full.registers_without_spills || twins->lean.registers_without_spills;
}

/* Keeps later launches from a twin that the driver has refused, where it took the original. */
void twins_reject(struct twin *twin, CUresult refusal);

/* Call after the program has set this attribute of any function. */
void twins_note_attribute_change(CUfunction_attribute attribute);

/* The context must be current and quiet. */
void twins_unload(struct twins *twins);

/* Hands over the modules, and makes way for another selection's. It makes no CUDA call. */
void twins_retire(struct twins *twins, struct leftovers *leftovers);
