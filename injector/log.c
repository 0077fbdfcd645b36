/* Each line is one write, so that those of several threads and ranks do not mix. */
#include "injector/log.h"

#include <ctype.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    WARNING_PATIENCE_MS = 1000,
};

bool log_is_on;

/* A reader that has gone away must not end the program. */
static void write_without_sigpipe(const char *line)
{
    sigset_t pipe_only, before, pending;
    sigemptyset(&pipe_only);
    sigaddset(&pipe_only, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_only, &before);
    sigpending(&pending);
    if (write(STDERR_FILENO, line, strlen(line)) < 0 && !sigismember(&pending, SIGPIPE))
        sigtimedwait(&pipe_only, NULL, &(struct timespec){ 0 });
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

__attribute__((format(printf, 2, 0))) static void write_line(const char *prefix, const char *format, va_list arguments)
{
    char text[960], line[1024];
    vsnprintf(text, sizeof text, format, arguments);
    for (char *next = text; *next; next++)
        if (isascii(*next) && iscntrl(*next))
            *next = '?';
    snprintf(line, sizeof line, "%s: %s\n", prefix, text);
    write_without_sigpipe(line);
}

void log_write(const char *format, ...)
{
    char prefix[32];
    snprintf(prefix, sizeof prefix, "gputrace[%d]", getpid());
    va_list arguments;
    va_start(arguments, format);
    write_line(prefix, format, arguments);
    va_end(arguments);
}

void log_warn(const char *format, ...)
{
    if (poll(&(struct pollfd){ .fd = STDERR_FILENO, .events = POLLOUT }, 1, WARNING_PATIENCE_MS) <= 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line("gputrace", format, arguments);
    va_end(arguments);
}
