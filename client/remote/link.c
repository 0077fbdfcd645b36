/* Sends the request, and sorts what comes back: text to the terminal, rows to the table, the trace to the database. */
#include "client/remote/link.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "client/cli.h"
#include "client/cluster/publish.h"
#include "client/cluster/rank_folder.h"
#include "client/cluster/scratch.h"
#include "client/merge/merge.h"
#include "client/remote/packet.h"
#include "common/clock.h"

#define CLOSING_PATIENCE_NS (2 * NS_PER_S)

enum {
    MAX_LINE_BYTES = 1 << 20
};

static const char *host_of(const struct link *link)
{
    return link->errand->hosts.names[link->node];
}

/* Prints the whole lines in `text` after the host's name, and with `is_last` the rest too. */
static void print_lines(const struct link *link, FILE *out, struct buffer *text, bool is_last)
{
    struct bytes rest = buffer_bytes(text);
    while (rest.size) {
        const uint8_t *end = memchr(rest.data, '\n', rest.size);
        if (!end && !is_last && rest.size < MAX_LINE_BYTES)
            break;
        size_t length = end ? (size_t)(end - rest.data) : rest.size, taken = length + (end != NULL);
        fprintf(out, "%s: ", host_of(link));
        fwrite(rest.data, 1, length, out);
        fputc('\n', out);
        rest = (struct bytes){ rest.data + taken, rest.size - taken };
    }
    fflush(out);
    packet_keep_rest(text, rest);
}

static int add_text(const struct link *link, FILE *out, struct buffer *line, struct bytes text)
{
    if (text.size && buffer_append(line, text.data, text.size))
        cli_allocated(NULL);
    print_lines(link, out, line, false);
    return 0;
}

static void close_stream(int *fd)
{
    close_auto(fd);
    *fd = -1;
}

static void send_pending(struct link *link)
{
    const struct buffer *request = &link->errand->request;
    bool is_request = link->request_bytes_sent < request->size;
    struct bytes pending = buffer_bytes(&link->outbox);
    if (is_request)
        pending = (struct bytes){ request->data + link->request_bytes_sent, request->size - link->request_bytes_sent };
    ssize_t sent = send(link->transport.input, pending.data, pending.size, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN)
        close_stream(&link->transport.input);
    else if (sent > 0 && is_request)
        link->request_bytes_sent += (size_t)sent;
    else if (sent > 0)
        packet_keep_rest(&link->outbox, (struct bytes){ pending.data + sent, pending.size - (size_t)sent });
}

static void print_last_lines(struct link *link)
{
    if (link->state == LINK_CONNECTING)
        print_lines(link, stderr, &link->inbox, true);
    print_lines(link, stdout, &link->stdout_line, true);
    print_lines(link, stderr, &link->stderr_line, true);
    print_lines(link, stderr, &link->transport_line, true);
}

/* The end of its input tells the node to stop, if it has not. */
static void conclude(struct link *link, int status)
{
    link->status = status;
    gather_end_node(link->errand->gather, link->node);
    if (link->trace_path) {
        close(link->trace_fd);
        scratch_remove(TAKE(link->trace_path));
    }
    free(TAKE(link->remote_trace_path));
    if (link->transport.pid)
        close_stream(&link->transport.input);
    link->next_signal = SIGTERM;
    link->deadline_ns = clock_monotonic_ns() + (link->state == LINK_CONNECTING ? 0 : CLOSING_PATIENCE_NS);
    link->state = link->transport.pid ? LINK_CLOSING : LINK_CLOSED;
}

void link_give_up(struct link *link, const char *reason)
{
    if (link->state >= LINK_CLOSING)
        return;
    print_last_lines(link);
    if (reason)
        cli_say("%s: %s", host_of(link), reason);
    if (link->remote_trace_path)
        cli_say("%s: whatever it recorded stays there, in %s", host_of(link), link->remote_trace_path);
    conclude(link, LINK_FAILED);
}

void link_start(struct link *link)
{
    struct failure why;
    if (transport_start(&link->transport, host_of(link), link->errand->slurm_job, &why)) {
        link_give_up(link, why.message);
        return;
    }
    link->state = LINK_CONNECTING;
    link->deadline_ns = clock_monotonic_ns() + link->errand->timeout_ns;
}

void link_interrupt(struct link *link)
{
    if (link->state == LINK_RUNNING)
        packet_append(&link->outbox, PACKET_INTERRUPT, NULL, 0);
    else if (link->state != LINK_ARRIVED)
        link_give_up(link, NULL);
}

static int add_to_trace(struct link *link, struct bytes piece, struct failure *why)
{
    if (!link->trace_path) {
        AUTO(free) char *name = cli_format("%s.db", host_of(link));
        link->trace_path = scratch_create(name, why);
        if (!link->trace_path)
            return -EIO;
        link->trace_fd = open(link->trace_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    }
    errno = ENOSPC;
    if (link->trace_fd < 0 || write(link->trace_fd, piece.data, piece.size) != (ssize_t)piece.size)
        return FAIL(why, -EIO, "cannot write %s: %s; set TMPDIR to a disk with room", link->trace_path,
                    strerror(errno));
    return 0;
}

void link_store(struct link *link)
{
    const char *home = link->errand->home;
    AUTO(free) char *path = NULL;
    struct failure why;
    if (rank_folder_is_named(home) ? publish(link->trace_path, home, host_of(link), &path, &why)
                                   : merge_database(home, link->trace_path, &why)) {
        link_give_up(link, why.message);
        return;
    }
    link->errand->traces_stored++;
    packet_append(&link->outbox, PACKET_TRACE_IS_SAFE, NULL, 0);
    send_pending(link);
    conclude(link, link->status);
}

static int take_exit(struct link *link, int status)
{
    print_last_lines(link);
    link->status = status;
    link->state = LINK_ARRIVED;
    if (!link->trace_path)
        conclude(link, status);
    return 0;
}

static int take_packet(struct link *link, struct packet packet, struct failure *why)
{
    if (packet.kind == PACKET_STDOUT)
        return add_text(link, stdout, &link->stdout_line, packet.body);
    if (packet.kind == PACKET_STDERR)
        return add_text(link, stderr, &link->stderr_line, packet.body);
    if (packet.kind == PACKET_TABLES)
        return gather_add(link->errand->gather, link->node, packet.body, why);
    if (packet.kind == PACKET_TRACE && link->errand->home)
        return add_to_trace(link, packet.body, why);
    if (packet.kind == PACKET_EXIT && packet.body.size == 1)
        return take_exit(link, *packet.body.data);
    if (packet.kind == PACKET_TRACE_PATH && !link->remote_trace_path)
        link->remote_trace_path = cli_format("%s", packet_text(packet));
    return 0;
}

static void await_greeting(struct link *link)
{
    const uint8_t *greeting = memmem(link->inbox.data, link->inbox.size, PACKET_GREETING, strlen(PACKET_GREETING));
    if (!greeting) {
        print_lines(link, stderr, &link->inbox, false);
        return;
    }
    size_t before = (size_t)(greeting - link->inbox.data), skipped = before + strlen(PACKET_GREETING);
    add_text(link, stderr, &link->transport_line, (struct bytes){ link->inbox.data, before });
    packet_keep_rest(&link->inbox, (struct bytes){ link->inbox.data + skipped, link->inbox.size - skipped });
    link->state = LINK_RUNNING;
}

static void take_packets(struct link *link)
{
    struct failure why;
    struct bytes rest = buffer_bytes(&link->inbox);
    int err = 0;
    for (struct packet packet; !err && link->state == LINK_RUNNING && (err = packet_take(&rest, &packet)) > 0;)
        err = take_packet(link, packet, &why);
    packet_keep_rest(&link->inbox, rest);
    if (err)
        link_give_up(link, err == -EBADMSG ? "its answer is garbled; use one version of gputrace on all" : why.message);
}

static void hear_node(struct link *link)
{
    if (!packet_receive(link->transport.output, &link->inbox)) {
        close_stream(&link->transport.output);
        return;
    }
    if (link->state == LINK_CONNECTING)
        await_greeting(link);
    if (link->state == LINK_RUNNING) {
        link->deadline_ns = clock_monotonic_ns() + link->errand->timeout_ns;
        take_packets(link);
    }
    if (link->state == LINK_CLOSING)
        link->inbox.size = 0;
}

static void hear_transport(struct link *link)
{
    if (!packet_receive(link->transport.errors, &link->transport_line))
        close_stream(&link->transport.errors);
    print_lines(link, stderr, &link->transport_line, false);
}

void link_watch(const struct link *link, struct pollfd *fds)
{
    /* Not before the greeting, or a node that we gave up could still start the command. */
    bool has_pending =
        link->state == LINK_RUNNING && (link->request_bytes_sent < link->errand->request.size || link->outbox.size);
    fds[STDIN_FILENO] = (struct pollfd){ .fd = has_pending ? link->transport.input : -1, .events = POLLOUT };
    fds[STDOUT_FILENO] = (struct pollfd){ .fd = link->transport.output, .events = POLLIN };
    fds[STDERR_FILENO] = (struct pollfd){ .fd = link->transport.errors, .events = POLLIN };
}

static void release(struct link *link)
{
    close_stream(&link->transport.output);
    close_stream(&link->transport.errors);
    buffer_release(&link->outbox);
    buffer_release(&link->inbox);
    buffer_release(&link->stdout_line);
    buffer_release(&link->stderr_line);
    buffer_release(&link->transport_line);
    link->state = LINK_CLOSED;
}

static void explain_hang_up(struct link *link)
{
    const char *transport = link->errand->slurm_job ? "srun" : "ssh";
    AUTO(free) char *unreached = cli_format("could not start gputrace there through %s", transport);
    link_give_up(link, link->state == LINK_CONNECTING ? unreached : "the connection was lost before the command ended");
}

static void explain_silence(struct link *link)
{
    AUTO(free)
    char *reason = cli_format("no answer for %g s; if it is only slow, raise --timeout",
                              (double)link->errand->timeout_ns / NS_PER_S);
    link_give_up(link, reason);
}

void link_advance(struct link *link, const struct pollfd *fds, int64_t polled_ns)
{
    if (fds[STDIN_FILENO].revents)
        send_pending(link);
    if (fds[STDERR_FILENO].revents)
        hear_transport(link);
    if (fds[STDOUT_FILENO].revents)
        hear_node(link);
    if (link->state == LINK_ARRIVED)
        return;
    /* Its last words come first. A master connection that ssh left running may hold stderr for good. */
    if (link->transport.output < 0 && !fds[STDOUT_FILENO].revents && !fds[STDERR_FILENO].revents)
        explain_hang_up(link);
    bool is_late = polled_ns > link->deadline_ns;
    if (link->state != LINK_CLOSING) {
        if (is_late)
            explain_silence(link);
    } else if (waitpid(link->transport.pid, NULL, WNOHANG) != 0) {
        release(link);
    } else if (is_late) {
        kill(-link->transport.pid, link->next_signal);
        link->next_signal = SIGKILL;
        link->deadline_ns = polled_ns + CLOSING_PATIENCE_NS;
    }
}
