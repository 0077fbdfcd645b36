/* Steps for a program that is attached while it runs. */
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "step.h"

static _Atomic bool is_stopping;
static _Atomic uint64_t loop_launches, first_digest;

/* Repeats the one launch that the program has made and waited for so far, or with `graph=1` a graph of it. */
CUresult loop(const char *step)
{
    uint64_t digest = step_outcome.digest;
    atomic_compare_exchange_strong(&first_digest, &(uint64_t){ 0 }, digest);
    CUresult result = CUDA_SUCCESS;
    for (; !is_stopping && !result; usleep(500)) {
        result = step_number(step, "graph", 0) ? launch_graph(step) : launch(step);
        loop_launches++;
    }
    return result;
}

CUresult stop_loops(const char *step)
{
    is_stopping = true;
    CUresult result = join_threads(step) ?: cuCtxSynchronize_v2(NULL);
    puts(step_outcome.digest == (1 + loop_launches) * first_digest ? "all alike" : "error: a launch differed");
    return result;
}

/* With `of=gpu`, leaves out what a subscription to CUPTI needs. */
CUresult print_holdings(const char *step)
{
    const struct double_holdings *held = &double_holdings;
    printf("memories %d, modules %d, records %d\n", held->memories, held->modules, held->records_kernels);
    if (*step_word(step, "of", "").text)
        printf("graphs %d, of which changed %d\n", held->executables, held->changed_executables);
    else
        printf("streams %d, events %d, subscriber %d\n", held->streams, held->events, held->has_subscriber);
    return CUDA_SUCCESS;
}

/* As `gputrace attach` has a program do through ptrace, twice over. It does nothing without LATE_LIBRARY. */
CUresult load_agent(const char *step)
{
    (void)step;
    const char *path = getenv("LATE_LIBRARY"), *socket_path = getenv("LATE_SOCKET");
    if (!path)
        return CUDA_SUCCESS;
    int (*start)(const char *) = dlsym(dlopen(path, RTLD_NOW), "gputrace_start_agent");
    int first = start(socket_path), second = start(socket_path);
    return first || second || getenv("CUDA_INJECTION64_PATH") ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult push_or_pop_range(const char *step)
{
    struct word name = step_word(step, "push", "");
    if (*name.text)
        nvtxRangePushA(name.text);
    else
        nvtxRangePop();
    return CUDA_SUCCESS;
}

static int ends[2], last_reused = -1;

/*
 * Puts a socket of its own, with one byte to read, under the number of any that is open. It lets the injector go quiet
 * first, since no check can see a change that comes between it and the call that it guards.
 */
CUresult reuse_descriptors(const char *step)
{
    (void)step;
    sleep(1);
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) || write(ends[0], "x", 1) != 1)
        return CUDA_ERROR_UNKNOWN;
    struct stat status;
    for (int fd = STDERR_FILENO + 1; fd < 256; fd++)
        if (fd != ends[0] && fd != ends[1] && fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode))
            last_reused = dup2(ends[1], fd);
    return CUDA_SUCCESS;
}

/* Fails if, a second later, somebody has read that socket, written to it, shut it down or closed it. */
CUresult check_descriptors(const char *step)
{
    (void)step;
    sleep(1);
    char byte;
    bool is_unread = recv(last_reused < 0 ? ends[1] : last_reused, &byte, 1, MSG_DONTWAIT | MSG_PEEK) == 1;
    return is_unread && recv(ends[0], &byte, 1, MSG_DONTWAIT) < 0 ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}
