/* Counts the forks that are under way, and lists our sockets for their children to close. */
#include "injector/forks.h"

#include <unistd.h>

#include "proto/socket.h"

enum {
    /* Two control connections, the uplink, and the next uplink while an attach is being refused. */
    MOST_SOCKETS = 4,
};

/* A fork that has taken longer has copied the descriptors, which comes first, or is held up by the program. */
static const int64_t FORK_PATIENCE_NS = 250 * NS_PER_MS;

/* The inode tells whether it is still open, so closing one needs no word here. */
struct own_socket {
    int fd;
    ino_t inode;
};

static struct forks {
    pthread_mutex_t lock;
    pthread_cond_t ended;
    int under_way;
    int64_t last_began_ns;
    struct own_socket sockets[MOST_SOCKETS];
} forks;

/* The lock reports an error where a signal handler forks on the thread that holds it. */
static void reset_forks(void)
{
    forks = (struct forks){ .lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP, .ended = PTHREAD_COND_INITIALIZER };
}

held_mutex forks_hold_off(void)
{
    pthread_mutex_lock(&forks.lock);
    int64_t deadline_ns = forks.last_began_ns + FORK_PATIENCE_NS;
    while (forks.under_way && condition_wait_until(&forks.ended, &forks.lock, deadline_ns))
        ;
    return &forks.lock;
}

static bool is_open(const struct own_socket *own)
{
    return own->inode && socket_inode(own->fd) == own->inode;
}

int forks_create_socket(int flags)
{
    HOLD_OFF_FORKS();
    for (struct own_socket *own = forks.sockets; own < forks.sockets + MOST_SOCKETS; own++) {
        if (is_open(own))
            continue;
        own->fd = socket_create(flags);
        own->inode = own->fd < 0 ? 0 : socket_inode(own->fd);
        return own->fd;
    }
    errno = EMFILE;
    return -1;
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

static void close_sockets_in_child(void)
{
    AS_GUEST();
    for (const struct own_socket *own = forks.sockets; own < forks.sockets + MOST_SOCKETS; own++)
        if (is_open(own))
            close(own->fd);
    reset_forks();
}

__attribute__((constructor)) static void watch_forks(void)
{
    reset_forks();
    pthread_atfork(begin_fork, end_fork, close_sockets_in_child);
}
