/*
 * Usage: target MODE
 *
 * Says "ready", and does one thing until it gets SIGTERM. It exits with 0 only if it noticed nothing.
 */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>
#include <xmmintrin.h>

#include "common/clock.h"
#include "common/macros.h"

#define EXPECT(condition) ((condition) ? (void)0 : (dprintf(STDERR_FILENO, "not so: %s\n", #condition), _exit(1)))
#define HOUR_S 3600

int spin_in_registers(const volatile int *stop);

static volatile int stopping, signals_taken;

static void take_signal(int signal)
{
    if (signal == SIGTERM)
        stopping = 1;
    else
        signals_taken++;
}

static void say_ready(void)
{
    EXPECT(write(STDOUT_FILENO, "ready\n", 6) == 6);
}

/* Nothing but SIGTERM may end a wait, and that must. */
static void expect_ended_by_signal(long result)
{
    EXPECT(result == -1 && errno == EINTR && stopping);
}

static void in_sleep(void)
{
    say_ready();
    expect_ended_by_signal(nanosleep(&(struct timespec){ .tv_sec = HOUR_S }, NULL));
}

static void in_short_sleeps(void)
{
    say_ready();
    while (!stopping) {
        int64_t start_ns = clock_monotonic_ns();
        if (poll(NULL, 0, 20))
            expect_ended_by_signal(-1);
        else
            EXPECT(clock_monotonic_ns() - start_ns >= 20 * NS_PER_MS);
    }
}

static void in_read(void)
{
    char byte;
    say_ready();
    expect_ended_by_signal(read(STDIN_FILENO, &byte, 1));
}

static void in_stdio(void)
{
    say_ready();
    expect_ended_by_signal(getchar());
}

static void in_poll(void)
{
    say_ready();
    expect_ended_by_signal(poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, HOUR_S * 1000));
}

static void in_epoll(void)
{
    struct epoll_event event;
    int set = epoll_create1(0);
    say_ready();
    expect_ended_by_signal(epoll_wait(set, &event, 1, HOUR_S * 1000));
}

static void in_timed_receive(void)
{
    int pair[2];
    char byte;
    struct timeval timeout = { .tv_sec = HOUR_S };
    EXPECT(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    EXPECT(!setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout));
    say_ready();
    expect_ended_by_signal(recv(pair[0], &byte, 1, 0));
}

static void in_futex(void)
{
    sem_t never;
    sem_init(&never, 0, 0);
    say_ready();
    expect_ended_by_signal(sem_wait(&never));
}

static void in_sigsuspend(void)
{
    sigset_t term, before;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    sigprocmask(SIG_BLOCK, &term, &before);
    say_ready();
    expect_ended_by_signal(sigsuspend(&before));
    sigprocmask(SIG_SETMASK, &before, &term);
    EXPECT(sigismember(&term, SIGTERM));
}

static void in_long_write(void)
{
    static char data[1 << 20];
    say_ready();
    EXPECT(write(STDOUT_FILENO, data, sizeof data) == sizeof data);
}

static void spinning(void)
{
    unsigned rounding_up = _mm_getcsr() | _MM_ROUND_UP;
    say_ready();
    _mm_setcsr(rounding_up);
    errno = EDOM;
    EXPECT(!spin_in_registers(&stopping));
    EXPECT(errno == EDOM && _mm_getcsr() == rounding_up);
}

static void yielding(void)
{
    EXPECT(!dlopen("/no/such/library", RTLD_NOW));
    say_ready();
    while (!stopping)
        sched_yield();
    EXPECT(dlerror());
}

/* The blocks are too big for the thread's cache, so each call takes the arena's lock. */
static void *hammer(void *library)
{
    for (unsigned i = 0; !stopping; i++) {
        void *volatile block = malloc(2000 + i % 50000);
        free(block);
        if (library && i % 256 == 0) {
            void *handle = dlopen(library, RTLD_NOW);
            EXPECT(handle && !dlclose(handle));
        }
    }
    return NULL;
}

static void hammering(void)
{
    pthread_t threads[2];
    mallopt(M_ARENA_MAX, 1);
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        EXPECT(!pthread_create(&threads[i], NULL, hammer, "libm.so.6"));
    say_ready();
    hammer(NULL);
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

static void counting_signals(void)
{
    say_ready();
    EXPECT(!spin_in_registers(&stopping));
    dprintf(STDOUT_FILENO, "%d\n", signals_taken);
}

static void wait_for_input(int unused)
{
    char byte;
    (void)unused;
    say_ready();
    expect_ended_by_signal(read(STDIN_FILENO, &byte, 1));
}

static void in_handler(void)
{
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = wait_for_input }, NULL);
    raise(SIGALRM);
}

static int wait_under_loader_lock(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)module, (void)size, (void)unused;
    wait_for_input(0);
    return 1;
}

static void in_callback(void)
{
    dl_iterate_phdr(wait_under_loader_lock, NULL);
}

static void *do_nothing(void *unused)
{
    return unused;
}

static ssize_t wait_instead_of_writing(void *cookie, const char *text, size_t size)
{
    (void)cookie, (void)text;
    if (!stopping)
        wait_for_input(0);
    return size;
}

/* malloc_stats writes under the arena's lock, which malloc heeds once there has been a second thread. */
static void under_malloc_lock(void)
{
    pthread_t thread;
    EXPECT(!pthread_create(&thread, NULL, do_nothing, NULL) && !pthread_join(thread, NULL));
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = wait_instead_of_writing });
    setvbuf(stderr, NULL, _IONBF, 0);
    malloc_stats();
}

static void undumpable(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    in_read();
}

static const struct {
    const char *name;
    void (*run)(void);
} MODES[] = {
    { "sleep", in_sleep },
    { "short-sleeps", in_short_sleeps },
    { "read", in_read },
    { "stdio", in_stdio },
    { "poll", in_poll },
    { "epoll", in_epoll },
    { "timed-receive", in_timed_receive },
    { "futex", in_futex },
    { "sigsuspend", in_sigsuspend },
    { "long-write", in_long_write },
    { "spin", spinning },
    { "yield", yielding },
    { "hammer", hammering },
    { "signals", counting_signals },
    { "handler", in_handler },
    { "callback", in_callback },
    { "malloc-lock", under_malloc_lock },
    { "undumpable", undumpable },
};

/* A signal that is blocked and pending, and must be so at the end. */
static void hold_signal(sigset_t *mask)
{
    sigemptyset(mask);
    sigaddset(mask, SIGUSR2);
    sigprocmask(SIG_SETMASK, mask, NULL);
    raise(SIGUSR2);
}

static void expect_signals_kept(const sigset_t *mask)
{
    sigset_t blocked, pending;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    for (int signal = 1; signal <= SIGRTMAX; signal++)
        EXPECT(sigismember(&blocked, signal) == sigismember(mask, signal));
    EXPECT(sigismember(&pending, SIGUSR2));
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    struct sigaction action = { .sa_handler = take_signal };
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGRTMIN, &action, NULL);
    sigset_t mask;
    hold_signal(&mask);
    for (size_t i = 0; argc == 2 && i < LENGTH_OF(MODES); i++) {
        if (!strcmp(argv[1], MODES[i].name)) {
            MODES[i].run();
            expect_signals_kept(&mask);
            return 0;
        }
    }
    return 2;
}
