/* Watches for signals, the end of standard input, and the loss of standard output's reader. */
#include "client/attach/stop.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/macros.h"

/* Ctrl-Z is among them, because a suspended client would leave its job slowed past --for. */
static sigset_t ending_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGTSTP);
    struct sigaction on_hangup;
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    return signals;
}

int stop_watch_open(struct stop_watch *watch, bool watches_input, struct failure *why)
{
    sigset_t signals = ending_signals();
    *watch = (struct stop_watch){ .watches_input = watches_input, .watches_output = true };
    watch->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (watch->signal_fd < 0)
        return FAIL(why, -EIO, "cannot watch for signals: %s", strerror(errno));
    sigprocmask(SIG_BLOCK, &signals, &watch->own_mask);
    /* The trace must be stored even if nobody is left to read the summary. */
    signal(SIGPIPE, SIG_IGN);
    return 0;
}

static bool take_signal(const struct stop_watch *watch)
{
    struct signalfd_siginfo info;
    return read(watch->signal_fd, &info, sizeof info) > 0;
}

static bool has_input_ended(void)
{
    char ignored[4096];
    ssize_t size = read(STDIN_FILENO, ignored, sizeof ignored);
    return size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
}

enum stop_event stop_watch_wait(struct stop_watch *watch, int other_fd, int64_t timeout_ns)
{
    enum {
        SIGNALS,
        INPUT,
        OUTPUT,
        OTHER,
    };
    struct pollfd watched[] = {
        [SIGNALS] = { .fd = watch->signal_fd, .events = POLLIN },
        [INPUT] = { .fd = watch->watches_input ? STDIN_FILENO : -1, .events = POLLIN },
        [OUTPUT] = { .fd = watch->watches_output ? STDOUT_FILENO : -1 },
        [OTHER] = { .fd = other_fd, .events = POLLIN },
    };
    struct timespec timeout = clock_timespec(MAX(timeout_ns, 0));
    ppoll(watched, LENGTH_OF(watched), &timeout, NULL);
    if (watched[SIGNALS].revents && take_signal(watch))
        return STOP_SIGNALLED;
    if (watched[OUTPUT].revents || (watched[INPUT].revents && has_input_ended())) {
        watch->watches_input = watch->watches_output = false;
        return STOP_HUNG_UP;
    }
    return watched[OTHER].revents ? STOP_READABLE : STOP_NOTHING;
}

void stop_watch_close(struct stop_watch *watch)
{
    while (take_signal(watch))
        ;
    close(watch->signal_fd);
    sigprocmask(SIG_SETMASK, &watch->own_mask, NULL);
}
