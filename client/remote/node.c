/* The request comes as packets and not as a command line, so no shell ever sees the user's words. */
#include "client/remote/node.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "client/cli.h"
#include "client/cluster/scratch.h"
#include "client/output/rows.h"
#include "client/remote/packet.h"
#include "common/clock.h"
#include "common/macros.h"

/* How long a command may take to store its trace, once nobody waits for it. */
#define ORPHAN_PATIENCE_NS (60 * NS_PER_S)

enum {
    ALIVE_PERIOD_MS = 250,
    PIECE_BYTES = 1 << 16,
    SIGNAL_STATUS_BASE = 128,
};

enum watched {
    WATCH_STDOUT,
    WATCH_STDERR,
    WATCH_TABLES,
    WATCH_ORIGIN,
    WATCH_SIGNALS,
    WATCH_COUNT,
    STREAM_COUNT = WATCH_ORIGIN,
};

static const int STREAM_KINDS[STREAM_COUNT] = { PACKET_STDOUT, PACKET_STDERR, PACKET_TABLES };

struct node {
    struct buffer from_origin;
    char **words;
    int word_count;
    int input;
    bool wants_trace;
    bool is_started;
    bool is_interrupted;
    bool trace_is_safe;
    char *trace_path;
    pid_t child;
    int64_t orphaned_ns;
    struct pollfd watched[WATCH_COUNT];
};

static struct node_role role;

const struct node_role *node_role(void)
{
    return &role;
}

static void send_packet(int kind, const void *body, size_t size)
{
    packet_write(stdout, kind, body, size);
    fflush(stdout);
}

/* The whole group, as a terminal would. */
static void signal_command(const struct node *node, int number)
{
    if (node->child > 0)
        kill(-node->child, number);
}

static void add_word(struct node *node, const char *word)
{
    node->words = cli_allocated(reallocarray(node->words, (size_t)node->word_count + 2, sizeof *node->words));
    node->words[node->word_count++] = cli_format("%s", word);
    node->words[node->word_count] = NULL;
}

static void set_variable(const char *assignment)
{
    AUTO(free) char *name = cli_format("%s", assignment);
    char *value = name;
    strsep(&value, "=");
    setenv(name, value ?: "", 1);
}

static void obey(struct node *node, struct packet packet)
{
    node->wants_trace |= packet.kind == PACKET_WANTS_TRACE;
    node->is_started |= packet.kind == PACKET_START;
    node->is_interrupted |= packet.kind == PACKET_INTERRUPT;
    node->trace_is_safe |= packet.kind == PACKET_TRACE_IS_SAFE;
    if (packet.kind == PACKET_WORD)
        add_word(node, packet_text(packet));
    else if (packet.kind == PACKET_VARIABLE)
        set_variable(packet_text(packet));
    else if (packet.kind == PACKET_FOLDER)
        (void)!chdir(packet_text(packet)); /* A node that lacks it stays in the home folder. */
    else if (packet.kind == PACKET_INPUT)
        (void)!pwrite(node->input, packet.body.data, packet.body.size, 0);
    else if (packet.kind == PACKET_INTERRUPT)
        signal_command(node, SIGINT);
}

/* Returns false once the origin has gone. */
static bool hear_origin(struct node *node)
{
    if (!packet_receive(STDIN_FILENO, &node->from_origin))
        return false;
    struct bytes rest = buffer_bytes(&node->from_origin);
    int result;
    for (struct packet packet; (result = packet_take(&rest, &packet)) > 0;)
        obey(node, packet);
    packet_keep_rest(&node->from_origin, rest);
    return result == 0;
}

__attribute__((noreturn)) static void become_command(struct node *node, const int *streams,
                                                     int (*dispatch)(int argc, char **argv))
{
    setpgid(0, 0);
    role = (struct node_role){ getppid(), node->trace_path };
    dup2(node->input, STDIN_FILENO);
    dup2(streams[WATCH_STDOUT], STDOUT_FILENO);
    dup2(streams[WATCH_STDERR], STDERR_FILENO);
    for (int i = 0; i < STREAM_COUNT; i++)
        close(node->watched[i].fd);
    rows_divert_stdout(cli_allocated(fdopen(streams[WATCH_TABLES], "w")));
    signal(SIGINT, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* The command reorders and replaces its words. */
    size_t size = ((size_t)node->word_count + 1) * sizeof *node->words;
    char **words = memcpy(alloca(size), node->words, size);
    exit(dispatch(node->word_count, words));
}

static int start_command(struct node *node, int (*dispatch)(int argc, char **argv), struct failure *why)
{
    static const int HANDLED[] = { SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGPIPE };
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < LENGTH_OF(HANDLED); i++)
        sigaddset(&signals, HANDLED[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    node->watched[WATCH_ORIGIN] = (struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN };
    node->watched[WATCH_SIGNALS] = (struct pollfd){ .fd = signalfd(-1, &signals, SFD_CLOEXEC), .events = POLLIN };
    int streams[STREAM_COUNT];
    for (int i = 0; i < STREAM_COUNT; i++) {
        int ends[2];
        if (node->input < 0 || node->watched[WATCH_SIGNALS].fd < 0 || pipe2(ends, O_CLOEXEC) != 0)
            return FAIL(why, -EIO, "cannot start the command: %s", strerror(errno));
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        node->watched[i] = (struct pollfd){ .fd = ends[0], .events = POLLIN };
        streams[i] = ends[1];
    }
    node->child = fork();
    if (node->child < 0)
        return FAIL(why, -EIO, "cannot start the command: %s", strerror(errno));
    if (!node->child)
        become_command(node, streams, dispatch);
    setpgid(node->child, node->child);
    for (int i = 0; i < STREAM_COUNT; i++)
        close(streams[i]);
    return 0;
}

/* Returns what read did. */
static ssize_t relay_piece(int fd, int kind)
{
    uint8_t piece[PIECE_BYTES];
    ssize_t size = read(fd, piece, sizeof piece);
    if (size > 0)
        send_packet(kind, piece, (size_t)size);
    return size;
}

static void become_orphan(struct node *node)
{
    if (node->orphaned_ns)
        return;
    node->orphaned_ns = clock_monotonic_ns();
    node->watched[WATCH_ORIGIN].fd = -1;
    signal_command(node, SIGTERM);
}

static void handle_events(struct node *node)
{
    for (int i = 0; i < STREAM_COUNT; i++)
        if (node->watched[i].revents && relay_piece(node->watched[i].fd, STREAM_KINDS[i]) == 0)
            node->watched[i].fd = -1;
    struct signalfd_siginfo arrived = { .ssi_signo = SIGCHLD };
    if (node->watched[WATCH_SIGNALS].revents)
        (void)!read(node->watched[WATCH_SIGNALS].fd, &arrived, sizeof arrived);
    if (arrived.ssi_signo != SIGCHLD || (node->watched[WATCH_ORIGIN].revents && !hear_origin(node)))
        become_orphan(node);
    if (node->orphaned_ns && clock_monotonic_ns() - node->orphaned_ns > ORPHAN_PATIENCE_NS)
        signal_command(node, SIGKILL);
}

/* Returns its exit status. A process that it left behind is not waited for, though it holds the streams. */
static uint8_t relay_command(struct node *node)
{
    int status = 0;
    while (waitpid(node->child, &status, WNOHANG) == 0) {
        if (poll(node->watched, WATCH_COUNT, ALIVE_PERIOD_MS) == 0)
            send_packet(PACKET_ALIVE, NULL, 0);
        handle_events(node);
    }
    node->child = 0;
    for (int i = 0; i < STREAM_COUNT; i++) {
        ssize_t left = fcntl(node->watched[i].fd, F_GETPIPE_SZ);
        for (ssize_t size; left > 0 && (size = relay_piece(node->watched[i].fd, STREAM_KINDS[i])) > 0;)
            left -= size;
    }
    return WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static int send_trace(const char *path, struct failure *why)
{
    int err = scratch_seal(path, why);
    if (err)
        return err;
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : 1;
    while (size > 0 && !ferror(stdout))
        size = relay_piece(fd, PACKET_TRACE);
    return size < 0 ? FAIL(why, -EIO, "cannot read %s: %s", path, strerror(errno)) : 0;
}

/* The trace stays here until the origin has stored it. */
static int finish(struct node *node, uint8_t status, struct failure *why)
{
    bool has_trace = node->trace_path && access(node->trace_path, F_OK) == 0;
    int err = has_trace ? send_trace(node->trace_path, why) : 0;
    if (err)
        return err;
    send_packet(PACKET_EXIT, &status, sizeof status);
    while (has_trace && !node->orphaned_ns && !node->trace_is_safe && hear_origin(node))
        ;
    if (node->trace_path && (!has_trace || node->trace_is_safe))
        scratch_remove(TAKE(node->trace_path));
    return 0;
}

static int serve(struct node *node, int (*dispatch)(int argc, char **argv), struct failure *why)
{
    add_word(node, program_invocation_name);
    fputs(PACKET_GREETING, stdout);
    fflush(stdout);
    while (!node->is_started)
        if (!hear_origin(node))
            return FAIL(why, -EINVAL, NODE_COMMAND " got no request; it is only for --host and --job to start");
    if (node->is_interrupted)
        return finish(node, SIGNAL_STATUS_BASE + SIGINT, why);
    if (node->wants_trace) {
        node->trace_path = scratch_create("trace.db", why);
        if (!node->trace_path)
            return -EIO;
        send_packet(PACKET_TRACE_PATH, node->trace_path, strlen(node->trace_path) + 1);
    }
    return start_command(node, dispatch, why) ?: finish(node, relay_command(node), why);
}

int node_main(int (*dispatch)(int argc, char **argv))
{
    struct node node = { .input = memfd_create("input", MFD_CLOEXEC) };
    struct failure why;
    int err = serve(&node, dispatch, &why);
    for (int i = 0; i < node.word_count; i++)
        free(node.words[i]);
    free(node.words);
    free(node.trace_path);
    buffer_release(&node.from_origin);
    return err ? cli_fail(EXIT_FAILURE, &why) : EXIT_SUCCESS;
}
