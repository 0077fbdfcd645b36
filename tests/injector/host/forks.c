/* Steps that fork. A child's exit status is how many sockets and files of /proc/PID/mem it has. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "step.h"

static pid_t first_pid;
static atomic_bool is_stopping, has_forked, has_bad_child, holds_forks_up, is_fork_held_up;
static pthread_t forker;

static bool is_socket_or_memory(int fd)
{
    struct stat status;
    if (fstat(fd, &status))
        return false;
    char link[64], target[256] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return S_ISSOCK(status.st_mode) ||
           (readlink(link, target, sizeof target - 1) > 0 && strcmp(basename(target), "mem") == 0);
}

/* It also spares a child the leak check, which would miss its parent's threads. */
static void exit_if_child(void)
{
    if (getpid() == first_pid)
        return;
    int count = 0;
    for (int fd = STDERR_FILENO + 1; fd < 256; fd++)
        count += is_socket_or_memory(fd);
    _exit(count);
}

/* As a library's handler would, that takes a lock which another thread holds around its CUDA calls. */
static void prepare_to_fork(void)
{
    for (; holds_forks_up; usleep(1000))
        is_fork_held_up = true;
}

void watch_children(void)
{
    first_pid = getpid();
    atexit(exit_if_child);
    pthread_atfork(prepare_to_fork, NULL, NULL);
}

CUresult fork_child(const char *step)
{
    (void)step;
    int status = 0;
    pid_t child = fork();
    if (child == 0)
        exit(0);
    waitpid(child, &status, 0);
    printf("child %d\n", status);
    return CUDA_SUCCESS;
}

static CUresult start_forker(void *(*run)(void *), const atomic_bool *is_under_way)
{
    if (pthread_create(&forker, NULL, run, NULL))
        return CUDA_ERROR_OPERATING_SYSTEM;
    while (!*is_under_way)
        usleep(1000);
    return CUDA_SUCCESS;
}

static void *fork_on_thread(void *unused)
{
    fork_child("fork");
    return unused;
}

CUresult begin_fork(const char *step)
{
    (void)step;
    holds_forks_up = true;
    return start_forker(fork_on_thread, &is_fork_held_up);
}

CUresult end_fork(const char *step)
{
    (void)step;
    holds_forks_up = false;
    return pthread_join(forker, NULL) ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}

/* These children run no exit handlers, since another thread may have held the lock on their list. */
static void *fork_again_and_again(void *unused)
{
    while (!is_stopping) {
        int status = -1;
        pid_t child = fork();
        exit_if_child();
        waitpid(child, &status, 0);
        has_bad_child |= status != 0;
        has_forked = true;
    }
    return unused;
}

CUresult keep_forking(const char *step)
{
    (void)step;
    return start_forker(fork_again_and_again, &has_forked);
}

CUresult stop_forking(const char *step)
{
    (void)step;
    is_stopping = true;
    return pthread_join(forker, NULL) || has_bad_child ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}
