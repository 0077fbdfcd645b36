/*
 * Usage: load-tool PID [LIBRARY SOCKET]
 *
 * Checks, or loads $REPEAT times, and exits with the errno. The linker sends every ptrace request through here. Before
 * the one numbered $STEP, or after it if that is negative, the tracer does as $MISHAP says: "die", "kill-client", or
 * the number of a signal to send to the thread.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "client/attach/ptrace/load.h"

long __real_ptrace(int request, pid_t thread, void *address, void *data);

static pid_t client, target;

static void have_mishap(pid_t thread)
{
    const char *mishap = getenv("MISHAP");
    dprintf(STDOUT_FILENO, "mishap\n");
    if (!mishap || !strcmp(mishap, "die"))
        raise(SIGKILL);
    else if (!strcmp(mishap, "kill-client"))
        kill(client, SIGKILL);
    else
        tgkill(target, thread, atoi(mishap));
}

long __wrap_ptrace(int request, pid_t thread, void *address, void *data)
{
    static int step, previous;
    const char *text = getenv("STEP");
    /* Checks are no step, and writing the stub is one. */
    if (!text || request == PTRACE_PEEKUSER || (request == PTRACE_POKETEXT && previous == request))
        return __real_ptrace(request, thread, address, data);
    previous = request;
    if (++step == atoi(text))
        have_mishap(thread);
    long result = __real_ptrace(request, thread, address, data);
    if (step == -atoi(text))
        have_mishap(thread);
    return result;
}

int main(int argc, char **argv)
{
    struct failure why;
    client = getpid();
    target = atoi(argv[1]);
    const char *repeat = getenv("REPEAT");
    int err = 0;
    for (int left = repeat ? atoi(repeat) : 1; left > 0 && !err; left--)
        err = argc == 4 ? ptrace_load_injector(target, argv[2], argv[3], &why) : ptrace_check(target, &why);
    if (err)
        fprintf(stderr, "%s\n", why.message);
    return -err;
}
