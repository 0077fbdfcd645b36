/* Counts the forks that are under way, and lists our descriptors for their children to close. */
#include "injector/forks.h"

#include <fcntl.h>
#include <unistd.h>

#include "injector/descriptor.h"
#include "injector/threads.h"
#include "proto/socket.h"

enum {
    /* Two control connections, the uplink, the next uplink while an attach is being refused, and a file. */
    MOST_DESCRIPTORS = 5,
};

/* A fork that has taken longer has copied the descriptors, which comes first, or is held up by the program. */
static const int64_t FORK_PATIENCE_NS = 250 * NS_PER_MS;

static struct forks {
    pthread_mutex_t lock;
    pthread_cond_t ended;
    int under_way;
    int64_t last_began_ns;
    struct descriptor listed[MOST_DESCRIPTORS]; /* Closing a socket needs no word here. */
} forks;

/* The lock reports an error where a signal handler forks on the thread that holds it. */
static void reset_forks(void)
{
    forks = (struct forks){ .lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP, .ended = PTHREAD_COND_INITIALIZER };
}

/* Needs the lock, which then keeps another fork from beginning. */
static void wait_for_forks(void)
{
    int64_t deadline_ns = forks.last_began_ns + FORK_PATIENCE_NS;
    while (forks.under_way && condition_wait_until(&forks.ended, &forks.lock, deadline_ns))
        ;
}

/* Needs the lock. Returns `fd`, or closes it and fails as open does. */
static int enlist(int fd)
{
    if (fd < 0)
        return fd;
    struct descriptor *own = forks.listed, *end = own + MOST_DESCRIPTORS;
    while (own < end && descriptor_is_ours(*own))
        own++;
    if (own < end) {
        *own = descriptor_of(fd);
        return fd;
    }
    close(fd);
    errno = EMFILE;
    return -1;
}

int forks_create_socket(int flags)
{
    HOLD(&forks.lock);
    wait_for_forks();
    return enlist(socket_create(flags));
}

int forks_open_file(const char *path, int flags)
{
    HOLD(&forks.lock);
    wait_for_forks();
    return enlist(open(path, flags));
}

/* Unlike a socket, the same file may be the program's next under that number. */
void forks_close_file(int fd)
{
    HOLD(&forks.lock);
    wait_for_forks();
    close(fd);
    for (struct descriptor *own = forks.listed; own < forks.listed + MOST_DESCRIPTORS; own++)
        if (own->fd == fd)
            own->inode = 0;
}

bool forks_renew_mutex(pthread_mutex_t *mutex)
{
    if (pthread_mutex_trylock(mutex) == 0)
        return pthread_mutex_unlock(mutex) == 0;
    *mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return false;
}

static void begin_fork(void)
{
    HOLD(&forks.lock);
    forks.under_way++;
    forks.last_began_ns = clock_monotonic_ns();
}

static void end_fork(void)
{
    HOLD(&forks.lock);
    forks.under_way--;
    pthread_cond_broadcast(&forks.ended);
}

static void close_listed_in_child(void)
{
    AS_GUEST();
    for (struct descriptor *own = forks.listed; own < forks.listed + MOST_DESCRIPTORS; own++)
        descriptor_close(own);
    reset_forks();
}

__attribute__((constructor)) static void watch_forks(void)
{
    reset_forks();
    pthread_atfork(begin_fork, end_fork, close_listed_in_child);
}
