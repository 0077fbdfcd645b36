/* Speaks systemd's protocols: socket activation, readiness, the watchdog, and reloading on SIGHUP. */
#include "daemon/service/service.h"

#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include "common/clock.h"
#include "daemon/log.h"
#include "daemon/server.h"
#include "daemon/service/housekeeping.h"

/* A user can keep their own database locked, and must not keep the service from stopping. */
#define LOCK_PATIENCE_AT_STOP_NS (3 * NS_PER_S)

enum {
    HOUSEKEEPING_MS = 250,
    /* Four signs of life in each period of the watchdog, which systemd gives in microseconds. */
    WATCHDOG_US_PER_PING_MS = 4000,
};

int service_inherit_socket(int *fd, struct failure *why)
{
    int count = sd_listen_fds(true);
    *fd = count > 0 ? SD_LISTEN_FDS_START : -1;
    if (count == 0 || (count == 1 && sd_is_socket_unix(*fd, SOCK_STREAM, true, NULL, 0) > 0))
        return 0;
    return FAIL(why, -EINVAL, "systemd must pass exactly one Unix socket; give gputraced.socket one ListenStream=PATH");
}

static void on_hang_up(uv_signal_t *handle, int signal)
{
    (void)signal;
    struct server *server = handle->data;
    struct service *service = &server->service;
    struct failure why;
    sd_notify(false, "RELOADING=1");
    if (config_load(&service->config, service->config_path, &why) != 0) {
        log_line(LOG_ERR, "%s; the old settings stay in force", why.message);
        sd_notifyf(false, "READY=1\nSTATUS=The old settings stay in force: %s", why.message);
        return;
    }
    accounts_apply_limits(&server->accounts);
    housekeeping_sweep_all(&server->accounts);
    log_line(LOG_INFO, "reloaded the settings");
    sd_notify(false, "READY=1\nSTATUS=");
}

/* It vouches for the event loop and not for the writers, any of which its user can hold up. */
static void on_watchdog(uv_timer_t *timer)
{
    (void)timer;
    sd_notify(false, "WATCHDOG=1");
}

static void on_housekeeping(uv_timer_t *timer)
{
    housekeeping_advance(timer->data);
}

void service_start(struct server *server)
{
    struct service *service = &server->service;
    uv_signal_init(&server->loop, &service->hang_up);
    uv_timer_init(&server->loop, &service->watchdog);
    uv_timer_init(&server->loop, &service->housekeeper);
    service->hang_up.data = server;
    service->housekeeper.data = &server->accounts;
    uv_signal_start(&service->hang_up, on_hang_up, SIGHUP);
    uv_timer_start(&service->housekeeper, on_housekeeping, 0, HOUSEKEEPING_MS);
    uint64_t period_us = 0;
    if (sd_watchdog_enabled(false, &period_us) > 0)
        uv_timer_start(&service->watchdog, on_watchdog, 0, DIVIDE_UP(period_us, WATCHDOG_US_PER_PING_MS));
    log_line(LOG_INFO, "version " GPUTRACE_VERSION " is ready, with its databases in %s", server->accounts.state_dir);
    sd_notify(false, "READY=1");
}

void service_begin_stopping(struct server *server)
{
    uv_timer_stop(&server->service.housekeeper);
    database_stop_waiting_at(clock_monotonic_ns() + LOCK_PATIENCE_AT_STOP_NS);
    log_line(LOG_INFO, "stopping, once all that was sent is stored");
    sd_notify(false, "STOPPING=1");
}
