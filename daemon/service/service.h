/* What only the node's service does: it has settings, reports to systemd, and tidies up on a timer. */
#pragma once

#include <uv.h>

#include "daemon/service/config.h"

struct server;

/* Starts zeroed. */
struct service {
    const char *config_path;
    struct config config;
    uv_signal_t hang_up;
    uv_timer_t watchdog;
    uv_timer_t housekeeper;
};

/* Sets `fd` to the listening socket that systemd has passed, or to -1 if it has passed none. */
int service_inherit_socket(int *fd, struct failure *why);

/* For a server that is listening. Its handles close with the loop's others. */
void service_start(struct server *server);

void service_begin_stopping(struct server *server);
