/* Keeps the control connections up, and obeys the orders that come on them. */
#include "injector/attach/agent.h"

#include <poll.h>
#include <string.h>

#include "common/macros.h"
#include "injector/attach/attachment.h"
#include "injector/attach/link.h"
#include "injector/endings.h"
#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/uplink.h"

enum {
    TICK_MS = 250,
};

static const int64_t AFTER_REFUSAL_NS = 10 * NS_PER_S;

static struct {
    atomic_int owner; /* The pid of the process that started it, or 0. */
    struct link links[2];
    struct link *attached_by;
    bool has_obstacle; /* Each attach is then refused with the cause. */
    struct failure obstacle;
    bool is_over;
} agent;

static int read_selection(const Wire__Attach *order, struct selection *out, struct failure *why)
{
    int err = 0;
    for (size_t i = 0; i < order->n_options && !err; i++) {
        const Wire__Option *option = order->options[i];
        if (strcmp(option->name, "probe") == 0)
            err = FAIL(why, -EPERM, "an attach cannot bring code into a process: use gputrace run --probe");
        else
            err = selection_set(out, option->name, option->value, why);
    }
    return err ?: selection_settle(out, 0, why);
}

static int attach(struct link *link, const Wire__Attach *order, struct failure *why)
{
    if (agent.has_obstacle)
        return FAIL(why, -EINVAL, "%s", agent.obstacle.message);
    if (agent.attached_by)
        return FAIL(why, -EBUSY, "it is already attached");
    struct selection selection = { 0 };
    int fd = read_selection(order, &selection, why) ?: link_dial(link, why);
    if (fd < 0) {
        selection_release(&selection);
        return fd;
    }
    int err = attachment_begin(&selection, order->session_token, descriptor_of(fd), why);
    agent.attached_by = err ? NULL : link;
    return err;
}

static void detach(void)
{
    struct link *link = TAKE(agent.attached_by);
    struct failure why;
    Wire__Outcome outcome = WIRE__OUTCOME__INIT;
    int err = attachment_end(&why);
    outcome.failure = err ? why.message : NULL;
    agent.is_over = err == -ESHUTDOWN;
    if (!agent.is_over)
        link_send(link, &ENVELOPE(DETACHED, detached, &outcome));
}

static void obey(struct link *link, const Wire__Envelope *order)
{
    struct failure why;
    Wire__Outcome outcome = WIRE__OUTCOME__INIT;
    if (order->body_case == WIRE__ENVELOPE__BODY_ATTACH) {
        outcome.failure = attach(link, order->attach, &why) ? why.message : NULL;
        link_send(link, &ENVELOPE(ATTACHED, attached, &outcome));
    } else if (order->body_case == WIRE__ENVELOPE__BODY_DETACH && agent.attached_by == link) {
        detach();
    } else if (order->body_case == WIRE__ENVELOPE__BODY_REFUSAL) {
        link_close(link, AFTER_REFUSAL_NS);
    }
}

static void serve(struct link *link)
{
    for (Wire__Envelope *order; !agent.is_over && (order = link_receive(link)); envelope_free(order))
        obey(link, order);
    if (agent.attached_by == link && (link_fd(link) < 0 || !uplink_is_open()))
        detach();
    link_tend(link);
}

static void *wait_for_orders(void *unused)
{
    thread_is_ours = true;
    while (!agent.is_over) {
        struct pollfd watched[LENGTH_OF(agent.links)];
        for (size_t i = 0; i < LENGTH_OF(agent.links); i++) {
            serve(&agent.links[i]);
            watched[i] = (struct pollfd){ .fd = link_fd(&agent.links[i]), .events = POLLIN };
        }
        attachment_tend();
        poll(watched, LENGTH_OF(watched), TICK_MS);
    }
    return unused;
}

int agent_start(const char *socket_path, bool is_starting, struct failure *why)
{
    int owner = 0;
    if (!atomic_compare_exchange_strong(&agent.owner, &owner, getpid()))
        return owner == getpid() ? 0 : FAIL(why, -ECHILD, "it was forked after CUDA started");
    agent.has_obstacle = settings_read(is_starting ? environment_mode() : MODE_IDLE, &agent.obstacle);
    agent.links[0].path = (socket_path ? strdup(socket_path) : NULL) ?: settings.socket_path;
    /* So that no attach begins while the driver is being taken down. */
    endings_watch_exit();
    if (!agent.has_obstacle && settings.mode == MODE_PAUSED)
        agent.has_obstacle = attachment_prepare(&agent.obstacle);
    int err = thread_start(NULL, "gputrace-agent", wait_for_orders, NULL, why);
    return !err && is_starting && agent.has_obstacle ? FAIL(why, -EINVAL, "%s", agent.obstacle.message) : err;
}
