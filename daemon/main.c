/* gputraced: takes traces over a Unix socket and writes them to SQLite, as a service or for a single run. */
#include <argp.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "daemon/log.h"
#include "daemon/server.h"
#include "proto/frame.h"

#define DEFAULT_STATE_DIR "/var/lib/gputrace"

enum {
    EXIT_MISUSE = 2
};

enum option_key {
    OPTION_SOCKET = 256,
    OPTION_STATE_DIR,
    OPTION_CONFIG,
    OPTION_DB,
    OPTION_PRIVATE,
};

struct arguments {
    struct server_options server;
    bool is_private;
};

const char *argp_program_version = "gputraced " GPUTRACE_VERSION;

static void complete_arguments(struct arguments *arguments, const struct argp_state *state)
{
    struct server_options *options = &arguments->server;
    if (arguments->is_private && (!options->socket_path || !options->database_path))
        argp_error(state, "--private needs --socket and --db");
    if (arguments->is_private && options->state_dir)
        argp_error(state, "--private writes to --db, so it takes no --state-dir");
    if (arguments->is_private && options->config_path)
        argp_error(state, "--private has no quota or retention, so it takes no --config");
    if (!arguments->is_private && options->database_path)
        argp_error(state, "--db needs --private; a service keeps its databases in --state-dir");
    options->socket_path = options->socket_path ?: WIRE_DEFAULT_SOCKET;
    options->state_dir = options->state_dir ?: DEFAULT_STATE_DIR;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    if (key == OPTION_SOCKET)
        arguments->server.socket_path = value;
    else if (key == OPTION_STATE_DIR)
        arguments->server.state_dir = value;
    else if (key == OPTION_CONFIG)
        arguments->server.config_path = value;
    else if (key == OPTION_DB)
        arguments->server.database_path = value;
    else if (key == OPTION_PRIVATE)
        arguments->is_private = true;
    else if (key == ARGP_KEY_END)
        complete_arguments(arguments, state);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp_option OPTIONS[] = {
    { "socket", OPTION_SOCKET, "PATH", 0,
      "Listen here, unless systemd passes a socket (default " WIRE_DEFAULT_SOCKET ")", 1 },
    { "state-dir", OPTION_STATE_DIR, "DIR", 0, "Keep each user's database here (default " DEFAULT_STATE_DIR ")", 1 },
    { "config", OPTION_CONFIG, "FILE", 0, "Read the settings here (default " CONFIG_DEFAULT_PATH ")", 1 },
    { NULL, 0, NULL, 0, "As `gputrace run` starts it where there is no service:", 2 },
    { "private", OPTION_PRIVATE, NULL, 0, "Serve only this user, print \"ready\", and stop when standard input ends",
      2 },
    { "db", OPTION_DB, "FILE", 0, "Write to this database", 2 },
    { 0 },
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .doc = "Receive GPU traces from gputrace and store them in SQLite.",
};

/* The terminal's signals are meant for the traced program, whose last records must still be stored. */
static void set_up_signals(bool is_private)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    if (is_private) {
        signal(SIGINT, SIG_IGN);
        signal(SIGQUIT, SIG_IGN);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void allow_many_connections(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

/* If a standard stream is closed, the next socket would get its number. */
static void fill_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

int main(int argc, char **argv)
{
    struct arguments arguments = { 0 };
    argp_err_exit_status = EXIT_MISUSE;
    argp_parse(&PARSER, argc, argv, 0, NULL, &arguments);
    set_up_signals(arguments.is_private);
    fill_standard_streams();
    allow_many_connections();
    if (!arguments.is_private)
        log_open();

    struct server server = { 0 };
    struct failure why;
    if (server_open(&server, &arguments.server, &why) != 0) {
        fprintf(stderr, "gputraced: %s\n", why.message);
        return EXIT_FAILURE;
    }
    if (arguments.is_private)
        dprintf(STDOUT_FILENO, "ready\n");
    server_run(&server);
    return EXIT_SUCCESS;
}
