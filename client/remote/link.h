/* The origin's line to one node, from its start until the ssh or srun has gone. It says whatever goes wrong. */
#pragma once

#include <poll.h>

#include "client/remote/gather.h"
#include "client/remote/transport.h"

enum {
    LINK_FDS = 3,
    /* The status of a node that gave none. */
    LINK_FAILED = -1,
};

/* What all links share. */
struct errand {
    struct host_list hosts;
    const char *slurm_job; /* NULL for ssh. */
    struct buffer request;
    const char *home; /* The database or folder that the traces come to, or NULL. */
    int64_t timeout_ns;
    struct gather *gather;
    size_t traces_stored;
};

enum link_state {
    LINK_WAITING,
    LINK_CONNECTING,
    LINK_RUNNING,
    LINK_ARRIVED, /* Its whole trace is here, and waits for link_store. */
    LINK_CLOSING, /* The outcome is known. */
    LINK_CLOSED,
};

struct link {
    struct errand *errand;
    size_t node;
    enum link_state state;
    int status;
    struct transport transport;
    int64_t deadline_ns;
    int next_signal; /* For a transport that outstays the deadline. */
    size_t request_bytes_sent;
    struct buffer outbox; /* Follows the request. */
    struct buffer inbox;
    struct buffer stdout_line, stderr_line, transport_line;
    char *remote_trace_path;
    char *trace_path;
    int trace_fd;
};

void link_start(struct link *link);

/* Fills LINK_FDS entries. */
void link_watch(const struct link *link, struct pollfd *fds);

/* `polled_ns` is from before the poll, so that time spent on other nodes never counts as this one's silence. */
void link_advance(struct link *link, const struct pollfd *fds, int64_t polled_ns);

/* It can take seconds, in which no other link is served. */
void link_store(struct link *link);

/* Passes Ctrl-C on. A node that has not answered yet is given up. */
void link_interrupt(struct link *link);

void link_give_up(struct link *link, const char *reason);
