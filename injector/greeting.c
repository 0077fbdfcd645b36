/* The opening of a connection: Hello, a session if there is no launcher, and ProcessStart. */
#include "injector/greeting.h"

#include <argz.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/macros.h"
#include "common/shell.h"
#include "injector/settings.h"
#include "injector/uplink.h"
#include "proto/socket.h"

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

static bool read_rank(int32_t *rank)
{
    static const char *const NAMES[] = { "RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID" };
    for (size_t i = 0; i < LENGTH_OF(NAMES); i++) {
        const char *text = environment_text(NAMES[i]);
        char *end;
        long value = text ? strtol(text, &end, 10) : -1;
        if (value >= 0 && value <= INT32_MAX && !*end) {
            *rank = value;
            return true;
        }
    }
    return false;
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
    start.job_id = (char *)environment_text("SLURM_JOB_ID");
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
    start.session_token = (char *)settings.session_token;
    start.host = self->host;
    start.pid = getpid();
    start.command = self->command;
    start.has_rank = read_rank(&start.rank);
    return socket_send(fd, &ENVELOPE(PROCESS_START, process_start, &start), settings.stall_ms, why);
}

static int greet(int fd, struct failure *why)
{
    AUTO(free) char *command = read_command();
    struct identity self = { .command = command ?: program_invocation_name };
    gethostname(self.host, sizeof self.host - 1);
    Wire__Hello hello = WIRE__HELLO__INIT;
    hello.version = WIRE_VERSION;
    int err = ask(fd, &ENVELOPE(HELLO, hello, &hello), WIRE__ENVELOPE__BODY_WELCOME, why);
    if (!err && !settings.session_token)
        err = start_session(fd, &self, why);
    return err ?: start_process(fd, &self, why);
}

int greeting_connect(struct failure *why)
{
    int fd = socket_connect(settings.socket_path, settings.stall_ms, why);
    int err = fd < 0 ? 0 : greet(fd, why);
    if (err)
        close(fd);
    return err ?: fd;
}
