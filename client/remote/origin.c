/* One loop serves all links, so that no node can hold up another. */
#include "client/remote/origin.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "client/cli.h"
#include "client/cluster/job.h"
#include "client/cluster/publish.h"
#include "client/cluster/rank_folder.h"
#include "client/output/rows.h"
#include "client/output/units.h"
#include "client/remote/link.h"
#include "client/remote/packet.h"
#include "common/clock.h"
#include "common/macros.h"

enum {
    TICK_MS = 100,
    /* More than any command accepts, so that the command is the one to refuse it. */
    MAX_INPUT_BYTES = 2 << 20,
};

struct origin {
    const struct nodes *nodes;
    const struct command_traits *traits;
    char *job_id;
    struct errand errand;
    struct link *links;
    struct pollfd *fds; /* The signals', then those of each open link. */
    int interruptions;
};

static void request_variables(struct buffer *request, const char *prefix)
{
    for (char **entry = environ; *entry; entry++)
        if (!strncmp(*entry, prefix, strlen(prefix)))
            packet_append_text(request, PACKET_VARIABLE, *entry);
}

static void request_run_id(struct buffer *request)
{
    uint64_t unique = (uint64_t)clock_epoch_ns();
    (void)!getrandom(&unique, sizeof unique, 0);
    AUTO(free) char *run = cli_format(JOB_RUN_VARIABLE "=%016" PRIx64, unique);
    packet_append_text(request, PACKET_VARIABLE, run);
}

static void request_input(struct buffer *request)
{
    AUTO(buffer_release) struct buffer input = { 0 };
    while (input.size < MAX_INPUT_BYTES && packet_receive(STDIN_FILENO, &input))
        ;
    packet_append(request, PACKET_INPUT, input.data, input.size);
}

static void write_request(struct origin *origin)
{
    struct buffer *request = &origin->errand.request;
    char *const *words = nodes_command_words();
    packet_append_text(request, PACKET_WORD, *words++);
    if (origin->nodes->job && origin->traits->local_job_option) {
        packet_append_text(request, PACKET_WORD, origin->traits->local_job_option);
        packet_append_text(request, PACKET_WORD, origin->job_id ?: origin->nodes->job);
    }
    bool has_dash = false;
    for (; *words; words++) {
        packet_append_text(request, PACKET_WORD, *words);
        has_dash |= !strcmp(*words, "-");
    }
    if (has_dash && origin->traits->reads_input)
        request_input(request);
    request_variables(request, "GPUTRACE_");
    if (origin->traits->variable_prefix)
        request_variables(request, origin->traits->variable_prefix);
    request_run_id(request);
    AUTO(free) char *folder = get_current_dir_name();
    packet_append_text(request, PACKET_FOLDER, folder ?: "");
    if (origin->errand.home)
        packet_append(request, PACKET_WANTS_TRACE, NULL, 0);
    packet_append(request, PACKET_START, NULL, 0);
}

static int check_home(const char *home, struct failure *why)
{
    AUTO(database_close) sqlite3 *db = NULL;
    return rank_folder_is_named(home) ? publish_check(home, why) : database_open_for_writing(home, &db, why);
}

/* A reader that goes away must not strand the traces on the nodes. */
static int watch_signals(bool awaits_traces)
{
    static const int WATCHED[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGCHLD };
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < LENGTH_OF(WATCHED); i++)
        if (WATCHED[i] == SIGCHLD || signal(WATCHED[i], SIG_DFL) != SIG_IGN)
            sigaddset(&signals, WATCHED[i]);
        else
            signal(WATCHED[i], SIG_IGN); /* As under nohup. */
    if (!awaits_traces)
        sigdelset(&signals, SIGPIPE);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

static void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static int prepare(struct origin *origin, struct failure *why)
{
    struct errand *errand = &origin->errand;
    int err = errand->hosts.count ? 0 : transport_find_job(origin->nodes->job, &origin->job_id, &errand->hosts, why);
    if (!err && errand->home)
        err = check_home(errand->home, why);
    if (err)
        return err;
    errand->slurm_job = origin->job_id;
    errand->gather = gather_new(&errand->hosts);
    write_request(origin);
    allow_many_descriptors();
    origin->links = cli_allocated(calloc(errand->hosts.count, sizeof *origin->links));
    for (size_t i = 0; i < errand->hosts.count; i++)
        origin->links[i] = (struct link){ .errand = errand, .node = i };
    origin->fds = cli_allocated(calloc(1 + LINK_FDS * errand->hosts.count, sizeof *origin->fds));
    origin->fds[0] = (struct pollfd){ .fd = watch_signals(errand->home), .events = POLLIN };
    return origin->fds[0].fd < 0 ? FAIL(why, -EIO, "cannot watch for signals: %s", strerror(errno)) : 0;
}

static bool is_open(const struct link *link)
{
    return link->state != LINK_WAITING && link->state != LINK_CLOSED;
}

/* A command that lasts gives up its place once it runs, or the later nodes would miss what the first ones saw. */
static void start_links(struct origin *origin)
{
    size_t busy = 0;
    for (size_t i = 0; i < origin->errand.hosts.count; i++) {
        struct link *link = &origin->links[i];
        if (link->state == LINK_WAITING && busy < origin->nodes->fanout)
            link_start(link);
        busy += origin->traits->lasts ? link->state == LINK_CONNECTING : is_open(link);
    }
}

/* Not while nodes are still to join a command that lasts. Returns whether there was one. */
static bool store_one_trace(struct origin *origin)
{
    struct link *arrived = NULL;
    for (struct link *link = origin->links; link < origin->links + origin->errand.hosts.count; link++) {
        if (origin->traits->lasts && link->state < LINK_RUNNING)
            return false;
        if (!arrived && link->state == LINK_ARRIVED)
            arrived = link;
    }
    if (arrived)
        link_store(arrived);
    return arrived;
}

static void take_signal(struct origin *origin)
{
    struct signalfd_siginfo arrived;
    if (read(origin->fds[0].fd, &arrived, sizeof arrived) != sizeof arrived || arrived.ssi_signo == SIGCHLD)
        return;
    if (arrived.ssi_signo == SIGPIPE && origin->interruptions)
        return;
    bool is_first = !origin->interruptions++;
    if (is_first)
        cli_say("stopping on every node; press Ctrl-C again to stop waiting for them");
    for (size_t i = 0; i < origin->errand.hosts.count; i++) {
        if (is_first)
            link_interrupt(&origin->links[i]);
        else
            link_give_up(&origin->links[i], NULL);
    }
}

/* Returns false once every link is closed. */
static bool serve_links(struct origin *origin)
{
    int patience_ms = store_one_trace(origin) ? 0 : TICK_MS;
    start_links(origin);
    size_t count = origin->errand.hosts.count;
    struct pollfd *next = origin->fds + 1;
    for (size_t i = 0; i < count; i++) {
        if (is_open(&origin->links[i])) {
            link_watch(&origin->links[i], next);
            next += LINK_FDS;
        }
    }
    if (next == origin->fds + 1)
        return false;
    int64_t polled_ns = clock_monotonic_ns();
    poll(origin->fds, (nfds_t)(next - origin->fds), patience_ms);
    next = origin->fds + 1;
    for (size_t i = 0; i < count; i++) {
        if (is_open(&origin->links[i])) {
            link_advance(&origin->links[i], next, polled_ns);
            next += LINK_FDS;
        }
    }
    if (origin->fds[0].revents)
        take_signal(origin);
    return true;
}

/* `run` exits with the highest of its programs' statuses. */
static int report_failures(const struct origin *origin, int own_failure)
{
    const struct host_list *hosts = &origin->errand.hosts;
    sqlite3_str *names = sqlite3_str_new(NULL);
    size_t failures = 0;
    int worst = 0;
    for (size_t i = 0; i < hosts->count; i++) {
        int status = origin->links[i].status;
        if (status)
            sqlite3_str_appendf(names, "%s%s", failures++ ? "," : "", hosts->names[i]);
        bool is_passed_on = status != LINK_FAILED && (own_failure == EXIT_RUN_FAILED || status <= EXIT_MISUSE);
        worst = MAX(worst, is_passed_on ? status : own_failure);
    }
    if (failures)
        cli_say("%zu of %s failed: %s", failures, units_count((int64_t)hosts->count, "node", "nodes").text,
                sqlite3_str_value(names) ?: "");
    sqlite3_free(sqlite3_str_finish(names));
    return worst;
}

static int run_everywhere(struct origin *origin)
{
    int own_failure = argp_err_exit_status == EXIT_MISUSE ? EXIT_FAILURE : argp_err_exit_status;
    struct failure why;
    if (prepare(origin, &why))
        return cli_fail(own_failure, &why);
    int err = 0;
    for (bool is_busy = true; is_busy;) {
        is_busy = serve_links(origin);
        err = err ?: gather_print_ready(origin->errand.gather, &why);
    }
    if (origin->errand.traces_stored)
        cli_say("%s has the traces of %s", origin->errand.home,
                units_count((int64_t)origin->errand.traces_stored, "node", "nodes").text);
    if (err)
        cli_say("%s", why.message);
    return report_failures(origin, own_failure) ?: err || rows_finish_stdout() ? own_failure : EXIT_SUCCESS;
}

int origin_run(const struct nodes *nodes, const char *database)
{
    struct origin origin = { .nodes = nodes, .traits = nodes_command_traits() };
    origin.errand = (struct errand){ .hosts = nodes->hosts, .home = database, .timeout_ns = nodes->timeout_ns };
    int status = run_everywhere(&origin);
    if (origin.errand.gather)
        gather_free(origin.errand.gather);
    if (!nodes->hosts.count)
        host_list_release(&origin.errand.hosts);
    buffer_release(&origin.errand.request);
    free(origin.links);
    free(origin.fds);
    free(origin.job_id);
    return status;
}
