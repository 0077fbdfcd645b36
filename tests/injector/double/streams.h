/* Streams. Each is a thread that does its work in order, and no stream waits for another. */
#pragma once

#include <pthread.h>

#include "contexts.h"
#include "kernel.h"

struct CUevent_st {
    CUcontext context;
    uint64_t last_serial;
};

struct work {
    void (*run)(const struct work *work);
    struct {
        void *to;
        const void *from;
        size_t bytes;
    } copy;
    struct kernel_run kernel; /* Its function is NULL in a copy or a wait. */
    struct CUevent_st awaited;
    uint64_t serial;
    struct work *prev, *next;
};

struct CUstream_st {
    CUcontext context;
    uint32_t id;
    CUstreamCaptureStatus capture_status;
    CUgraph graph; /* What its capture makes. */
    pthread_t thread;
    pthread_cond_t changed;
    struct work *queue; /* What is running is still in it. */
    bool is_closing;
    CUstream next;
};

CUstream stream_create(CUcontext context);

/* Waits for its work, which ends at once if the context has a fault. */
void stream_destroy(CUstream stream);

/* Turns the names of the default streams into streams. Returns NULL if there is no context for them. */
CUstream stream_resolve(CUstream stream, bool default_is_per_thread);

CUresult stream_enqueue(CUstream stream, struct work work);

/* With the driver's lock held, this stops all other calls for as long as any kernel runs. */
void streams_wait_for_idle(CUcontext context);

/* captures.c */
CUresult capture_add(CUstream stream, struct work work);

/* Invalidates the context's captures, and returns an error if there were any. */
CUresult capture_conflict(CUcontext context);

/* For a call that needs a current context, and that a capture forbids to threads that are not in relaxed mode. */
CUresult capture_check_unsafe_call(void);
