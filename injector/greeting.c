/* The opening of a connection: Hello, a session if there is no launcher, and ProcessStart. Or a Registration. */
#include "injector/greeting.h"

#include <argz.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/macros.h"
#include "common/shell.h"
#include "injector/settings.h"
#include "injector/uplink.h"
#include "proto/socket.h"

enum {
    REGISTERED_COMMAND_BYTES = 4096,
};

struct identity {
    char host[HOST_NAME_MAX + 1];
    char *command;
};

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

static int ask(int fd, const Wire__Envelope *question, Wire__Envelope__BodyCase expected, struct failure *why)
{
    AUTO(envelope_free) Wire__Envelope *answer = NULL;
    return socket_send(fd, question, settings.stall_ms, why)
               ?: socket_receive(fd, expected, &answer, settings.stall_ms, why);
}

static int start_session(int fd, struct identity *self, struct failure *why)
{
    AUTO(free) char *collect = selection_collect_text(&settings.selection);
    AUTO(free) char *options = selection_options_text(&settings.selection);
    if (!collect || !options)
        return FAIL(why, -ENOMEM, "out of memory");
    Wire__SessionStart start = WIRE__SESSION_START__INIT;
    start.command = self->command;
    start.host = self->host;
    start.job_id = (char *)settings.job_id;
    start.collect = collect;
    start.selection = options;
    start.has_max_bytes = true;
    start.max_bytes = selection_max_bytes(&settings.selection);
    start.start_ns = clock_epoch_ns();
    return ask(fd, &ENVELOPE(SESSION_START, session_start, &start), WIRE__ENVELOPE__BODY_SESSION_STARTED, why);
}

static int start_process(int fd, struct identity *self, struct failure *why)
{
    Wire__ProcessStart start = WIRE__PROCESS_START__INIT;
    start.session_token = settings.session_token;
    start.host = self->host;
    start.pid = getpid();
    start.command = self->command;
    start.has_rank = settings.rank >= 0;
    start.rank = settings.rank;
    return socket_send(fd, &ENVELOPE(PROCESS_START, process_start, &start), settings.stall_ms, why);
}

int greeting_send(int fd, struct failure *why)
{
    AUTO(free) char *command = read_command();
    struct identity self = { .command = command ?: program_invocation_name };
    gethostname(self.host, sizeof self.host - 1);
    Wire__Hello hello = WIRE__HELLO__INIT;
    hello.version = WIRE_VERSION;
    hello.attach_token = settings.mode == MODE_WHOLE ? NULL : settings.session_token;
    int err = ask(fd, &ENVELOPE(HELLO, hello, &hello), WIRE__ENVELOPE__BODY_WELCOME, why);
    if (!err && !settings.session_token)
        err = start_session(fd, &self, why);
    return err ?: start_process(fd, &self, why);
}

int greeting_connect(struct failure *why)
{
    int fd = socket_connect(settings.socket_path, settings.stall_ms, why);
    int err = fd < 0 ? 0 : greeting_send(fd, why);
    if (err)
        close(fd);
    return err ?: fd;
}

int greeting_register(int fd)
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
    return socket_send(fd, &ENVELOPE(REGISTRATION, registration, &wire), settings.stall_ms, NULL);
}
