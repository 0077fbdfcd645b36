/* gputrace detach: ends the attach of each process, whichever daemon holds it, and waits until that is done. */
#include <errno.h>

#include "client/attach/census.h"
#include "client/attach/pids.h"
#include "client/attach/roster.h"
#include "client/cli.h"
#include "client/commands/commands.h"
#include "client/location.h"
#include "common/clock.h"
#include "proto/envelope.h"
#include "proto/socket.h"

#define DETACH_TIMEOUT_NS (15 * NS_PER_S)
#define POLL_PERIOD_NS (10 * NS_PER_MS)

enum {
    ANSWER_TIMEOUT_MS = 10000
};

struct arguments {
    struct location location;
    struct pid_list named;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &arguments->location;
    else if (key == ARGP_KEY_ARG)
        pid_list_add_word(&arguments->named, value);
    else if (key == ARGP_KEY_END && !arguments->named.count)
        cli_misuse("detach needs a process id; `gputrace ps` shows which are attached");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp PARSER = {
    .parser = parse_option,
    .args_doc = "PID...",
    .doc = "End the attach of these processes, which then run at full speed.",
    .children = (const struct argp_child[]){ { .argp = &LOCATION_PARSER }, { 0 } },
};

static int request_detach(int fd, pid_t daemon_pid, struct failure *why)
{
    Wire__DetachRequest request = WIRE__DETACH_REQUEST__INIT;
    request.pid = daemon_pid;
    AUTO(envelope_free) Wire__Envelope *answer = NULL;
    /* Its only failures are that the attach has ended meanwhile, which is what was asked for. */
    return socket_send(fd, &ENVELOPE(DETACH_REQUEST, detach_request, &request), ANSWER_TIMEOUT_MS, why)
               ?: socket_receive(fd, WIRE__ENVELOPE__BODY_OUTCOME, &answer, ANSWER_TIMEOUT_MS, why);
}

/* Returns 1 while the process is attached, with the daemon's name for it. */
static int read_attached(int fd, pid_t pid, pid_t *daemon_pid, struct failure *why)
{
    AUTO(roster_release) struct roster roster = { 0 };
    int err = roster_read(&roster, fd, why);
    const Wire__Listed *listed = roster_find(&roster, pid);
    if (err || !listed || !listed->has_attached_uid)
        return err;
    *daemon_pid = listed->pid;
    return 1;
}

/* Returns 1 once it is detached, and 0 if this daemon has not attached it. */
static int detach_through(int fd, pid_t pid, struct failure *why)
{
    pid_t daemon_pid = 0;
    int state = read_attached(fd, pid, &daemon_pid, why);
    if (state <= 0)
        return state;
    int err = request_detach(fd, daemon_pid, why);
    int64_t deadline_ns = clock_monotonic_ns() + DETACH_TIMEOUT_NS;
    for (state = err ?: 1; state > 0; state = read_attached(fd, pid, &daemon_pid, why)) {
        if (clock_monotonic_ns() > deadline_ns)
            return FAIL(why, -ETIMEDOUT, "process %d does not answer; it will detach once it runs again", pid);
        clock_sleep_ns(POLL_PERIOD_NS);
    }
    /* A private daemon ends with its last attach, and any daemon's end detaches. */
    return state == 0 || state == -EPIPE || state == -ECONNRESET ? 1 : state;
}

static int detach(const struct gpu_process *process, const char *socket_path, struct failure *why)
{
    AUTO(close) int private_fd = roster_connect_private(process->pid, process->uid);
    int result = private_fd < 0 ? 0 : detach_through(private_fd, process->pid, why);
    if (result == 0) {
        AUTO(close) int service_fd = roster_connect_service(socket_path, why);
        if (service_fd != -ECONNREFUSED)
            result = service_fd < 0 ? service_fd : detach_through(service_fd, process->pid, why);
    }
    if (result == 0 && process->state == GPU_PROCESS_TRACED)
        return FAIL(why, -EINVAL, "process %d has been traced from its start, which only its end stops", process->pid);
    if (result == 0)
        return FAIL(why, -EINVAL, "process %d is not attached; `gputrace ps` shows which are", process->pid);
    return result < 0 ? result : 0;
}

static int detach_main(int argc, char **argv)
{
    struct arguments arguments = { 0 };
    argp_parse(&PARSER, argc, argv, 0, NULL, &arguments);
    struct failure why;
    AUTO(census_release) struct census census = { 0 };
    /* A service that does not answer is reported for the processes that need it. */
    census_take(&census, arguments.location.socket_path, &why);
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < arguments.named.count; i++) {
        const struct gpu_process *process = census_find(&census, arguments.named.pids[i], &why);
        if (!process || detach(process, arguments.location.socket_path, &why) != 0)
            status = cli_fail(EXIT_FAILURE, &why);
    }
    free(arguments.named.pids);
    return status;
}

const struct command DETACH_COMMAND = { "detach", "End an attach", detach_main };
