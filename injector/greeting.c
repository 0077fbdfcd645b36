/* The opening of a connection: Hello, a session if there is no launcher, and ProcessStart. Or a Registration. */
#include "injector/greeting.h"

#include <argz.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/macros.h"
#include "common/shell.h"
#include "injector/forks.h"
#include "injector/settings.h"
#include "proto/envelope.h"
#include "proto/socket.h"

enum {
    REGISTERED_COMMAND_BYTES = 4096,
    NO_TIMEOUT = -1,
    LONGEST_SLEEP_MS = 250,
};

struct greeting {
    struct descriptor socket;
    int timeout_ms; /* For each answer. */
    char host[HOST_NAME_MAX + 1];
    char *command;
    char *session_token; /* NULL to start a session. */
    int64_t daemon_started_ns;
};

/* Of the daemon that was greeted first, which alone knows the launcher's token, and of the last. */
static int64_t first_started_ns, last_started_ns;

static char *read_command(void)
{
    FILE *file = fopen("/proc/self/cmdline", "re");
    if (!file)
        return NULL;
    AUTO(free) char *text = NULL;
    size_t capacity;
    ssize_t size = getdelim(&text, &capacity, EOF, file);
    fclose(file);
    if (size <= 0)
        return NULL;
    /* A program that sets its own title may leave no NUL at the end, but getdelim adds one. */
    size += text[size - 1] != '\0';
    AUTO(free) char **words = calloc(argz_count(text, size) + 1, sizeof *words);
    if (!words)
        return NULL;
    argz_extract(text, size, words);
    return shell_join((const char *const *)words);
}

static struct greeting greeting_begin(struct descriptor socket, int timeout_ms, char *command)
{
    struct greeting greeting = {
        .socket = socket,
        .timeout_ms = timeout_ms,
        .command = command ?: program_invocation_name,
        .session_token = settings.session_token,
    };
    gethostname(greeting.host, sizeof greeting.host - 1);
    return greeting;
}

static int tell(struct descriptor socket, const Wire__Envelope *envelope, struct failure *why)
{
    return descriptor_check(socket, why) ?: socket_send(socket.fd, envelope, settings.stall_ms, why);
}

/* It sleeps in short spells, since nothing wakes it if the program closes the socket. */
static int hear(const struct greeting *greeting, Wire__Envelope__BodyCase expected, Wire__Envelope **out,
                struct failure *why)
{
    int64_t deadline_ns = socket_deadline_after(greeting->timeout_ms);
    do {
        bool has_input = poll(&(struct pollfd){ .fd = greeting->socket.fd, .events = POLLIN }, 1, LONGEST_SLEEP_MS) > 0;
        AUTO(envelope_free) Wire__Envelope *message = NULL;
        int err = descriptor_check(greeting->socket, why);
        if (!err && has_input)
            err = socket_receive(greeting->socket.fd, SOCKET_ANY_KIND, &message, settings.stall_ms, why);
        if (err)
            return err;
        if (message && message->body_case == expected) {
            *out = TAKE(message);
            return 0;
        }
    } while (clock_monotonic_ns() < deadline_ns);
    return FAIL(why, -ETIMEDOUT, "gputraced does not answer");
}

static int say_hello(struct greeting *greeting, struct failure *why)
{
    Wire__Hello hello = WIRE__HELLO__INIT;
    hello.version = WIRE_VERSION;
    hello.attach_token = settings.mode == MODE_WHOLE ? NULL : greeting->session_token;
    AUTO(envelope_free) Wire__Envelope *answer = NULL;
    int err = tell(greeting->socket, &ENVELOPE(HELLO, hello, &hello), why)
                  ?: hear(greeting, WIRE__ENVELOPE__BODY_WELCOME, &answer, why);
    if (!err)
        greeting->daemon_started_ns = answer->welcome->started_ns;
    return err;
}

static int start_session(struct greeting *greeting, struct failure *why)
{
    AUTO(free) char *collect = selection_collect_text(&settings.selection);
    AUTO(free) char *options = selection_options_text(&settings.selection);
    if (!collect || !options)
        return FAIL(why, -ENOMEM, "out of memory");
    Wire__SessionStart start = WIRE__SESSION_START__INIT;
    start.command = greeting->command;
    start.host = greeting->host;
    start.job_id = (char *)settings.job_id;
    start.collect = collect;
    start.selection = options;
    start.has_max_bytes = true;
    start.max_bytes = selection_max_bytes(&settings.selection);
    start.start_ns = clock_epoch_ns();
    AUTO(envelope_free) Wire__Envelope *answer = NULL;
    return tell(greeting->socket, &ENVELOPE(SESSION_START, session_start, &start), why)
               ?: hear(greeting, WIRE__ENVELOPE__BODY_SESSION_STARTED, &answer, why);
}

static int start_process(struct greeting *greeting, struct failure *why)
{
    Wire__ProcessStart start = WIRE__PROCESS_START__INIT;
    start.session_token = greeting->session_token;
    start.host = greeting->host;
    start.pid = getpid();
    start.command = greeting->command;
    start.has_rank = settings.rank >= 0;
    start.rank = settings.rank;
    int err = greeting->session_token ? 0 : start_session(greeting, why);
    return err ?: tell(greeting->socket, &ENVELOPE(PROCESS_START, process_start, &start), why);
}

int greeting_send(struct descriptor socket, struct failure *why)
{
    AUTO(free) char *command = read_command();
    struct greeting greeting = greeting_begin(socket, settings.stall_ms, command);
    int err = say_hello(&greeting, why) ?: start_process(&greeting, why);
    first_started_ns = last_started_ns = greeting.daemon_started_ns;
    return err;
}

static int report_gap(const struct greeting *greeting, const char *cause)
{
    struct failure gap;
    failure_describe(&gap,
                     "this is the rest of a trace that was broken off (%.200s): what came before, and in between, has "
                     "no rows here",
                     cause);
    Wire__Diagnostic wire = WIRE__DIAGNOSTIC__INIT;
    wire.severity = WIRE__DIAGNOSTIC__SEVERITY__ERROR;
    wire.cause = "trace_resumed";
    wire.message = gap.message;
    wire.count = 1;
    return tell(greeting->socket, &ENVELOPE(DIAGNOSTIC, diagnostic, &wire), NULL);
}

int greeting_resume(struct descriptor socket, bool had_stalled, const char *cause)
{
    AUTO(free) char *command = read_command();
    struct greeting greeting = greeting_begin(socket, NO_TIMEOUT, command);
    int err = say_hello(&greeting, NULL);
    if (err)
        return err;
    if (greeting.daemon_started_ns == last_started_ns && !had_stalled)
        return -EALREADY;
    if (greeting.daemon_started_ns != first_started_ns)
        greeting.session_token = NULL;
    err = start_process(&greeting, NULL) ?: report_gap(&greeting, cause);
    if (!err)
        last_started_ns = greeting.daemon_started_ns;
    return err;
}

int greeting_connect(struct descriptor *out, struct failure *why)
{
    int fd = socket_connect_with(forks_create_socket, settings.socket_path, settings.stall_ms, why);
    *out = descriptor_of(fd);
    int err = fd < 0 ? fd : greeting_send(*out, why);
    if (err)
        descriptor_close(out);
    return err;
}

int greeting_register(struct descriptor socket)
{
    AUTO(free) char *command = read_command();
    if (command)
        command[strnlen(command, REGISTERED_COMMAND_BYTES)] = '\0';
    struct stat pid_namespace = { 0 };
    Wire__Registration wire = WIRE__REGISTRATION__INIT;
    wire.version = WIRE_VERSION;
    wire.mode = settings.mode == MODE_PAUSED ? WIRE__REGISTRATION__MODE__PAUSED : WIRE__REGISTRATION__MODE__IDLE;
    wire.command = command ?: program_invocation_name;
    wire.job_id = (char *)settings.job_id;
    wire.has_rank = settings.rank >= 0;
    wire.rank = settings.rank;
    wire.has_own_pid = wire.has_pid_namespace = stat("/proc/self/ns/pid", &pid_namespace) == 0;
    wire.own_pid = getpid();
    wire.pid_namespace = pid_namespace.st_ino;
    return tell(socket, &ENVELOPE(REGISTRATION, registration, &wire), NULL);
}
