/* Starts the injector's own threads. */
#include "injector/threads.h"

#include <signal.h>
#include <string.h>

_Thread_local bool thread_is_ours;

int thread_start(pthread_t *out, const char *name, void *(*run)(void *), void *argument, struct failure *why)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int err = pthread_create(&thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (err)
        return FAIL(why, -err, "cannot start a thread: %s", strerror(err));
    pthread_setname_np(thread, name);
    if (out)
        *out = thread;
    else
        pthread_detach(thread);
    return 0;
}
