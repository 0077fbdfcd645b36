/* Asks a daemon for its listing, page by page. */
#include "client/attach/roster.h"

#include <errno.h>

#include "client/attach/procfs.h"
#include "client/cli.h"
#include "proto/envelope.h"
#include "proto/rendezvous.h"
#include "proto/socket.h"

enum {
    TIMEOUT_MS = 10000
};

/* The kernel gives no pid for a peer outside our pid namespace. */
static bool is_daemon_outside(int fd)
{
    struct ucred daemon;
    return socket_peer(fd, &daemon) == 0 && daemon.pid == 0;
}

/* Returns 0 for a process that has no pid here. */
static pid_t local_pid(const Wire__Listed *listed, int fd)
{
    if (!is_daemon_outside(fd))
        return listed->pid;
    const Wire__Registration *registration = listed->registration;
    return registration->pid_namespace == procfs_namespace(getpid(), "pid") ? registration->own_pid : 0;
}

static void add_page(struct roster *roster, Wire__Envelope *page, int fd)
{
    const Wire__Listing *listing = page->listing;
    roster->pages = cli_allocated(reallocarray(roster->pages, roster->page_count + 1, sizeof(Wire__Envelope *)));
    roster->pages[roster->page_count++] = page;
    roster->entries =
        cli_allocated(reallocarray(roster->entries, roster->count + listing->n_processes, sizeof *roster->entries));
    for (size_t i = 0; i < listing->n_processes; i++) {
        pid_t pid = local_pid(listing->processes[i], fd);
        if (pid > 0)
            roster->entries[roster->count++] = (struct roster_entry){ pid, listing->processes[i] };
    }
}

int roster_read(struct roster *roster, int fd, struct failure *why)
{
    roster_release(roster);
    Wire__ListRequest request = WIRE__LIST_REQUEST__INIT;
    request.has_after_pid = true;
    for (;;) {
        AUTO(envelope_free) Wire__Envelope *page = NULL;
        int err = socket_send(fd, &ENVELOPE(LIST_REQUEST, list_request, &request), TIMEOUT_MS, why);
        if (!err)
            err = socket_receive(fd, WIRE__ENVELOPE__BODY_LISTING, &page, TIMEOUT_MS, why);
        if (err || !page->listing->n_processes)
            return err;
        request.after_pid = page->listing->processes[page->listing->n_processes - 1]->pid;
        add_page(roster, TAKE(page), fd);
    }
}

const Wire__Listed *roster_find(const struct roster *roster, pid_t pid)
{
    for (size_t i = 0; i < roster->count; i++)
        if (roster->entries[i].pid == pid)
            return roster->entries[i].listed;
    return NULL;
}

void roster_release(struct roster *roster)
{
    for (size_t i = 0; i < roster->page_count; i++)
        envelope_free(roster->pages[i]);
    free(roster->pages);
    free(roster->entries);
    *roster = (struct roster){ 0 };
}

int roster_connect_service(const char *socket_path, struct failure *why)
{
    int fd = socket_connect(socket_path, TIMEOUT_MS, why);
    return fd == -ENOENT ? -ECONNREFUSED : fd;
}

int roster_connect_private(pid_t pid, uid_t owner)
{
    struct rendezvous place = { 0 };
    return rendezvous_locate(&place, pid) ?: rendezvous_connect(socket_create, &place, owner);
}
