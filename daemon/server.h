/* The event loop and everything on it. */
#pragma once

#include "daemon/accounts.h"
#include "daemon/control/registry.h"
#include "daemon/listener.h"
#include "daemon/service/service.h"

struct server_options {
    const char *socket_path;
    const char *state_dir;
    const char *config_path; /* NULL for the default. */
    /* Set for a private daemon, which lives until its standard input ends. */
    const char *database_path;
};

/* Starts zeroed. */
struct server {
    uv_loop_t loop;
    struct listener listener;
    struct accounts accounts;
    struct service service;
    struct peer *peers;
    struct applicant *applicants; /* See admission.c. */
    struct registry registry;

    /* Runs while a session or the daemon is waiting to end. */
    uv_timer_t ticker;
    bool is_ticking, is_woken;
    uv_timer_t pulse;
    uv_signal_t terminate;
    uv_signal_t interrupt;
    uv_poll_t standard_input;
    int64_t started_ns;        /* Since the epoch. */
    int64_t stopping_since_ns; /* 0 until it is told to stop. */
};

/* Opens the database or the state folder, then the socket. After a failure, there is nothing to run or free. */
int server_open(struct server *server, const struct server_options *options, struct failure *why);

/* Serves until it is told to stop and has stored everything. */
void server_run(struct server *server);

/* Has the waiting peers and the ending sessions looked at soon, and the sessions again until they have ended. */
void server_wake(struct server *server);
