/*
 * Sends frames on several connections to a private daemon in this process, with its real loop and writer.
 * Whatever they hold, every session must end, no write may fail, no row may dangle, and every view must be readable.
 */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "daemon/peer.h"
#include "daemon/server.h"
#include "daemon/session.h"
#include "proto/socket.h"
#include "tests/fuzz/agreement.h"
#include "tests/fuzz/draft.h"
#include "tests/fuzz/tables.h"

enum {
    CONNECTIONS = 4,
    /* In an event's number: the transaction ends after it. seeds.py knows this too. */
    COMMITS = 4,
    CONNECT_TIMEOUT_MS = 10000,
};

/* The disk would take most of each run. */
static const char QUICK_FILE[] = "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA page_size = 1024;"
                                 "VACUUM; PRAGMA locking_mode = EXCLUSIVE";

static const char FAULTS[] = "SELECT message FROM diagnostics WHERE cause = 'write_failed' "
                             "UNION ALL SELECT 'a session has not ended' FROM sessions WHERE state = 'running' "
                             "UNION ALL SELECT 'a row of ' || \"table\" || ' dangles' FROM pragma_foreign_key_check";

/* With a condition, SQLite leaves the pages of empty tables alone. */
static const char REMOVALS[] = "SELECT 'BEGIN' UNION ALL SELECT 'DELETE FROM ' || name || ' WHERE true' "
                               "FROM sqlite_schema WHERE type = 'table' UNION ALL SELECT 'COMMIT'";

static char folder[] = P_tmpdir "/gputrace-fuzz-XXXXXX";
static char socket_path[sizeof folder + 16], database_path[sizeof folder + 16];
static struct server server;
static int daemon_input;
/* These use the writer's own connection, whose pages are cached. */
static sqlite3_stmt *faults;
static struct buffer reads, removals;

static void on_task_done(struct job *job)
{
    assert(!job->error);
    job->done = NULL;
}

/* The writer commits all that was sent before it. With no task, that is all that it does. */
static void run_on_writer(int (*task)(struct store *store, struct job *job))
{
    struct job job = { .kind = task ? JOB_TASK : JOB_OPEN, .task = task, .is_urgent = true, .done = on_task_done };
    writer_submit(server.accounts.list->writer, &job);
    while (job.done)
        uv_run(&server.loop, UV_RUN_ONCE);
}

static int prepare_checks(struct store *store, struct job *job)
{
    (void)job;
    int err = store_execute(store, QUICK_FILE);
    statements_prepare_decoding(store->db, &reads);
    statements_prepare(store->db, "SELECT 'SELECT * FROM ' || name FROM sqlite_schema WHERE type = 'view'", &reads);
    statements_prepare(store->db, REMOVALS, &removals);
    return err ?: sqlite3_prepare_v2(store->db, FAULTS, -1, &faults, NULL);
}

static int check_and_empty(struct store *store, struct job *job)
{
    (void)store, (void)job;
    int result = sqlite3_step(faults);
    if (result == SQLITE_ROW)
        fprintf(stderr, "%s\n", sqlite3_column_text(faults, 0));
    assert(result == SQLITE_DONE);
    sqlite3_reset(faults);
    statements_run(&reads);
    statements_run(&removals);
    return 0;
}

static void stop_daemon(void)
{
    sqlite3_finalize(faults);
    statements_release(&reads);
    statements_release(&removals);
    close(daemon_input);
    server_run(&server);
    unlink(database_path);
    rmdir(folder);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    int ends[2];
    bool is_ready = mkdtemp(folder) && pipe(ends) == 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO;
    assert(is_ready);
    daemon_input = ends[1];
    snprintf(socket_path, sizeof socket_path, "%s/socket", folder);
    snprintf(database_path, sizeof database_path, "%s/trace.db", folder);
    signal(SIGPIPE, SIG_IGN);
    struct failure why;
    struct server_options options = { .socket_path = socket_path, .database_path = database_path };
    int err = server_open(&server, &options, &why);
    assert(!err);
    run_on_writer(prepare_checks);
    return atexit(stop_daemon);
}

static void hang_up(int *fd)
{
    close_auto(fd);
    *fd = -1;
}

/* A token of one letter stays wrong. */
static bool replace_token(char **token)
{
    const struct peer *launcher = server.peers;
    while (launcher && !launcher->is_launcher)
        launcher = launcher->next;
    if (!launcher || strlen(*token ?: "") < 2)
        return false;
    free(*token);
    return (*token = strdup(launcher->session->token));
}

/* Tokens are random and pids differ, so no input could hold one. An invitation must not name another process. */
static bool name_this_run(Wire__Envelope *envelope)
{
    switch (envelope->body_case) {
    case WIRE__ENVELOPE__BODY_HELLO:
        return replace_token(&envelope->hello->attach_token);
    case WIRE__ENVELOPE__BODY_PROCESS_START:
        return replace_token(&envelope->process_start->session_token);
    case WIRE__ENVELOPE__BODY_ATTACH_REQUEST:
        return (envelope->attach_request->pid = getpid());
    case WIRE__ENVELOPE__BODY_DETACH_REQUEST:
        return (envelope->detach_request->pid = getpid());
    case WIRE__ENVELOPE__BODY_INVITATION:
        return (envelope->invitation->pid = getpid());
    default:
        return false;
    }
}

/* A daemon may rightly stop reading, so a client that would have to wait hangs up. */
static void send_frame(int *fd, struct bytes payload)
{
    if (*fd < 0) {
        *fd = socket_connect(socket_path, CONNECT_TIMEOUT_MS, NULL);
        assert(*fd >= 0);
        uv_run(&server.loop, UV_RUN_NOWAIT);
    }
    AUTO(envelope_free) Wire__Envelope *envelope = envelope_unpack(payload);
    struct bytes frame = { payload.data - FRAME_HEADER_BYTES, payload.size + FRAME_HEADER_BYTES };
    if (envelope && name_this_run(envelope) ? socket_send(*fd, envelope, 0, NULL)
                                            : socket_send_bytes(*fd, frame, 0, NULL))
        hang_up(fd);
}

/* A session's end may wait for events that are still to come. */
static bool is_behind(void)
{
    for (const struct peer *peer = server.peers; peer; peer = peer->next)
        if (peer->connection && connection_is_paused(peer->connection) &&
            !(peer->is_launcher && peer->session->phase == SESSION_ENDING))
            return true;
    return false;
}

/* Each event is handled and answered before the next, so that an input does the same from one time to the next. */
static void play(const struct events *events)
{
    int fds[CONNECTIONS];
    memset(fds, -1, sizeof fds);
    for (const struct capture_event *event = events->all; event < events->all + events->count; event++) {
        int *fd = &fds[event->connection % CONNECTIONS];
        if (event->payload.size)
            send_frame(fd, event->payload);
        else
            hang_up(fd);
        uv_run(&server.loop, UV_RUN_NOWAIT);
        while (is_behind())
            uv_run(&server.loop, UV_RUN_ONCE);
        if (event->connection & COMMITS)
            run_on_writer(NULL);
    }
    for (int i = 0; i < CONNECTIONS; i++)
        hang_up(&fds[i]);
    while (server.peers)
        run_on_writer(NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct events events = events_split(data, size);
    play(&events);
    run_on_writer(check_and_empty);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    size = events_mutate(data, size, max_size, seed, event_mutate_envelope);
    if (one_in(2))
        return size;
    struct events events = events_split(data, size);
    events_make_agree(&events);
    size = events_join(&events, data, max_size) ?: size;
    drafts_release();
    return size;
}
