/* Listens under a process's name, and lets in only its owner, this daemon's user and root. */
#include "daemon/control/invitations.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <utlist.h>

#include "daemon/server.h"
#include "proto/rendezvous.h"
#include "proto/socket.h"

struct invitation {
    struct server *server;
    pid_t pid;
    uid_t owner;
    int fd;
    uv_poll_t watcher;
    struct invitation *next;
};

static void on_readable(uv_poll_t *watcher, int status, int events)
{
    (void)status, (void)events;
    const struct invitation *invitation = watcher->data;
    int fd = accept4(invitation->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    struct ucred client;
    if (socket_peer(fd, &client) == 0 &&
        (client.uid == invitation->owner || client.uid == geteuid() || client.uid == 0))
        peer_accept(invitation->server, fd, client.uid, client.uid);
    else
        close(fd);
}

static int find_owner(pid_t pid, uid_t *owner)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    struct stat status;
    if (stat(path, &status) != 0)
        return -errno;
    *owner = status.st_uid;
    return 0;
}

static int open_socket(struct invitation *invitation)
{
    struct rendezvous place = { 0 };
    int err = find_owner(invitation->pid, &invitation->owner) ?: rendezvous_locate(&place, invitation->pid);
    if (err)
        return err;
    invitation->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (invitation->fd < 0 || bind(invitation->fd, (struct sockaddr *)&place.address, place.size) != 0 ||
        listen(invitation->fd, SOMAXCONN) != 0)
        return -errno;
    return uv_poll_init(&invitation->server->loop, &invitation->watcher, invitation->fd);
}

static int explain(int err, struct failure *why)
{
    if (err == -EADDRINUSE)
        return FAIL(why, err, "another attach has it, or another program holds its name; `ss -xlp` shows which");
    if (err == -ENOENT)
        return FAIL(why, err, "it has ended");
    return FAIL(why, err, "gputraced cannot listen for it: %s", strerror(-err));
}

int invitations_add(struct peer *launcher, pid_t pid, struct failure *why)
{
    struct invitation *invitation = malloc(sizeof *invitation);
    if (!invitation)
        return explain(-ENOMEM, why);
    *invitation = (struct invitation){ .server = launcher->server, .pid = pid, .fd = -1 };
    int err = open_socket(invitation);
    if (err) {
        close_auto(&invitation->fd);
        free(invitation);
        return explain(err, why);
    }
    invitation->watcher.data = invitation;
    uv_poll_start(&invitation->watcher, UV_READABLE, on_readable);
    LL_PREPEND(launcher->control.invitations, invitation);
    return 0;
}

static void on_closed(uv_handle_t *watcher)
{
    free(watcher->data);
}

bool invitations_withdraw(struct peer *launcher, pid_t pid)
{
    struct invitation *invitation;
    LL_SEARCH_SCALAR(launcher->control.invitations, invitation, pid, pid);
    if (!invitation)
        return false;
    LL_DELETE(launcher->control.invitations, invitation);
    uv_close((uv_handle_t *)&invitation->watcher, on_closed);
    close(invitation->fd);
    return true;
}

void invitations_withdraw_all(struct peer *launcher)
{
    while (launcher->control.invitations)
        invitations_withdraw(launcher, launcher->control.invitations->pid);
}
