/* Locks, waits and threads, as a guest in another's process may use them. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>

#include "common/clock.h"
#include "common/failure.h"
#include "injector/waits.h"

/* Set while a thread does our work, so that the CUDA calls it makes are not taken for the program's. */
extern _Thread_local bool thread_is_ours;

/* What the program must find as it was. A cancellation would leave our locks held, so it waits until we return. */
struct guest_visit {
    int program_errno;
    int cancel_state;
};

static inline struct guest_visit guest_arrive(void)
{
    struct guest_visit visit = { .program_errno = errno };
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit.cancel_state);
    return visit;
}

static inline void guest_leave(const struct guest_visit *visit)
{
    pthread_setcancelstate(visit->cancel_state, NULL);
    errno = visit->program_errno;
}

/* Opens each function through which a thread of the program's enters the injector. */
#define AS_GUEST() const struct guest_visit guest_ __attribute__((cleanup(guest_leave), unused)) = guest_arrive()

/* The thread takes none of the program's signals. With no `out`, it is detached. Returns 0 or a negative errno. */
int thread_start(pthread_t *out, const char *name, void *(*run)(void *), void *argument, struct failure *why);

typedef pthread_mutex_t *held_mutex;

static inline held_mutex mutex_lock(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void mutex_unlock_auto(held_mutex *mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* Holds the mutex until the end of the scope. */
#define HOLD(mutex) held_mutex held_ __attribute__((cleanup(mutex_unlock_auto), unused)) = mutex_lock(mutex)
