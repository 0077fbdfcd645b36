/* gputrace attach: traces running processes for a while, as one session. */
#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

#include "client/attach/pids.h"
#include "client/attach/stop.h"
#include "client/attach/targets.h"
#include "client/cli.h"
#include "client/commands/commands.h"
#include "client/doctor/gate.h"
#include "client/recording/status_line.h"
#include "client/selection_options.h"
#include "common/clock.h"
#include "common/macros.h"
#include "proto/envelope.h"

#define PROGRESS_PERIOD_NS (250 * NS_PER_MS)

enum option_key {
    OPTION_FOR = 256,
    OPTION_LOCAL_JOB,
    OPTION_UNTIL_EOF,
    OPTION_NO_PROGRESS,
};

struct attach {
    struct selection selection;
    struct location location;
    struct pid_list named;
    struct option_text job_id; /* Empty without --local-job. */
    bool ends_with_input;
    bool hides_progress;

    struct census census;
    struct recording recording;
    struct targets targets;
    char *refusals; /* A line for each process that was turned down before the session. */
    size_t refusals_size;
    struct stop_watch stop;
    struct status_line line;
    int64_t start_ns;
};

static void check_arguments(struct attach *attach)
{
    struct failure why;
    if (!attach->named.count && !*attach->job_id.text)
        cli_misuse("attach needs a process id, as in: gputrace attach --for 10s 1234; `gputrace ps` lists them");
    if (attach->named.count && *attach->job_id.text)
        cli_misuse("attach takes process ids or a job, but not both");
    if (attach->selection.probe_path)
        cli_misuse("--probe: a running process takes no code from outside; start it with `gputrace run --probe`");
    if (selection_settle(&attach->selection, COLLECT_COUNTS, &why) != 0)
        cli_misuse("%s", why.message);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct attach *attach = state->input;
    struct failure why;
    uint64_t job;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &attach->selection;
        state->child_inputs[1] = &attach->location;
        return 0;
    case OPTION_FOR:
        if (duration_parse(&attach->targets.duration_ns, value, &why) != 0)
            cli_misuse("--for: %s", why.message);
        return 0;
    case OPTION_LOCAL_JOB:
        if (number_parse(&job, value, 1, &why) != 0)
            cli_misuse("--local-job: %s", why.message);
        number_print(job, &attach->job_id);
        return 0;
    case OPTION_UNTIL_EOF:
        attach->ends_with_input = true;
        return 0;
    case OPTION_NO_PROGRESS:
        attach->hides_progress = true;
        return 0;
    case ARGP_KEY_ARG:
        pid_list_add_word(&attach->named, value);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option OPTIONS[] = {
    { "for", OPTION_FOR, "TIME", 0, "Detach after this long, as in 500ms, 10s or 2m", 0 },
    { "local-job", OPTION_LOCAL_JOB, "ID", 0, "Take every GPU process that this Slurm job has on this machine", 0 },
    { "until-eof", OPTION_UNTIL_EOF, NULL, 0, "Also detach when standard input ends", 0 },
    { "no-progress", OPTION_NO_PROGRESS, NULL, 0, "Show no progress on the terminal", 0 },
    { 0 },
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .args_doc = "PID...",
    .doc = "Trace running processes, then leave them at full speed.\vIt ends with --for, Ctrl-C, `gputrace detach` or "
           "the processes themselves. The summary goes to standard error. `gputrace ps` lists the processes.",
    .children = (const struct argp_child[]){ { .argp = &SELECTION_PARSER, .header = "What to trace:", .group = 1 },
                                             { .argp = &LOCATION_PARSER, .header = "Where to store it:", .group = 2 },
                                             { 0 } },
};

static void consider(struct attach *attach, const struct gpu_process *process, FILE *refusals, struct failure *why)
{
    if (process && gpu_process_check(process, why) == 0)
        targets_add(&attach->targets, process);
    else
        fprintf(refusals, "%s\n", why->message);
}

static bool is_in_job(const struct gpu_process *process, const char *job_id)
{
    return process->job_id && !strcmp(process->job_id, job_id) && process->state != GPU_PROCESS_FORKED;
}

/* A service that does not answer is for the session's start to report, and no obstacle with --db. */
static void choose_targets(struct attach *attach)
{
    struct failure why;
    census_take(&attach->census, attach->location.socket_path, &why);
    FILE *refusals = cli_allocated(open_memstream(&attach->refusals, &attach->refusals_size));
    for (size_t i = 0; i < attach->named.count; i++)
        consider(attach, census_find(&attach->census, attach->named.pids[i], &why), refusals, &why);
    for (const struct gpu_process *next = attach->census.processes; next && !attach->named.count; next = next->next)
        if (is_in_job(next, attach->job_id.text))
            consider(attach, next, refusals, &why);
    if (!attach->targets.count && ftell(refusals) == 0)
        fprintf(refusals, "job %s has no GPU process of yours on this machine\n", attach->job_id.text);
    fclose(refusals);
}

/* With no session, there is nowhere to store them. */
static void report_refusals(struct attach *attach)
{
    char *rest = NULL;
    for (char *line = strtok_r(attach->refusals, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (attach->recording.token)
            targets_report_failure(&attach->targets, line);
        else
            cli_say("%s", line);
    }
}

static char *common_job_id(const struct targets *targets)
{
    char *job_id = targets->list[0].process->job_id;
    for (size_t i = 1; job_id && i < targets->count; i++)
        if (!is_in_job(targets->list[i].process, job_id))
            return NULL;
    return job_id;
}

static int start_session(struct attach *attach, struct failure *why)
{
    AUTO(free) char *collect = cli_allocated(selection_collect_text(&attach->selection));
    AUTO(free) char *selection = cli_allocated(selection_options_text(&attach->selection));
    struct utsname machine;
    uname(&machine);
    Wire__SessionStart start = WIRE__SESSION_START__INIT;
    start.command = attach->targets.list[0].process->command;
    start.host = machine.nodename;
    start.job_id = common_job_id(&attach->targets);
    start.collect = collect;
    start.selection = selection;
    start.start_ns = clock_epoch_ns();
    start.max_bytes = selection_max_bytes(&attach->selection);
    start.has_max_bytes = true;
    return recording_start(&attach->recording, &attach->location, &ENVELOPE(SESSION_START, session_start, &start), why);
}

static void take_message(struct attach *attach)
{
    AUTO(envelope_free) Wire__Envelope *envelope = recording_receive_any(&attach->recording);
    if (!envelope)
        return;
    if (envelope->body_case != WIRE__ENVELOPE__BODY_PROGRESS)
        targets_take_news(&attach->targets, envelope);
    else if (!attach->hides_progress && status_line_is_possible())
        status_line_show_progress(&attach->line, envelope->progress, clock_monotonic_ns() - attach->start_ns);
}

/* Progress is asked for even where it is not shown, because a session that can no longer be stored answers so. */
static void follow_targets(struct attach *attach)
{
    struct targets *targets = &attach->targets;
    int64_t progress_due_ns = attach->start_ns + PROGRESS_PERIOD_NS;
    for (targets_advance(targets); !targets_are_done(targets) && !attach->recording.error; targets_advance(targets)) {
        if (clock_monotonic_ns() >= progress_due_ns) {
            recording_check_daemon(&attach->recording);
            progress_due_ns = clock_monotonic_ns() + PROGRESS_PERIOD_NS;
        }
        int64_t timeout_ns = MIN(progress_due_ns, targets_next_deadline_ns(targets)) - clock_monotonic_ns();
        enum stop_event event = stop_watch_wait(&attach->stop, attach->recording.daemon.fd, timeout_ns);
        if (event == STOP_READABLE)
            take_message(attach);
        else if (event == STOP_SIGNALLED && targets->is_ending && isatty(STDERR_FILENO))
            break; /* A person is tired of waiting. Launchers such as srun repeat signals by themselves. */
        else if (event != STOP_NOTHING)
            targets_end(targets);
    }
    status_line_hide(&attach->line);
}

static void end_session(struct attach *attach)
{
    Wire__SessionEnd end = WIRE__SESSION_END__INIT;
    end.end_ns = clock_epoch_ns();
    end.has_ends_attach = end.ends_attach = true;
    recording_send(&attach->recording, &ENVELOPE(SESSION_END, session_end, &end));
    recording_await_stored(&attach->recording);
}

static int trace(struct attach *attach)
{
    struct failure why;
    choose_targets(attach);
    if (!attach->targets.count) {
        report_refusals(attach);
        return EXIT_FAILURE;
    }
    if (selection_instruments(&attach->selection))
        gate_prepare(NULL);
    if (start_session(attach, &why) != 0 || stop_watch_open(&attach->stop, attach->ends_with_input, &why) != 0)
        return cli_fail(EXIT_FAILURE, &why);
    report_refusals(attach);
    attach->start_ns = clock_monotonic_ns();
    targets_summon(&attach->targets);
    follow_targets(attach);
    stop_watch_close(&attach->stop);
    end_session(attach);
    bool has_news = attach->targets.attached_count || attach->recording.error;
    return has_news && recording_report(&attach->recording) && !attach->targets.has_failed ? EXIT_SUCCESS
                                                                                           : EXIT_FAILURE;
}

static int attach_main(int argc, char **argv)
{
    struct attach attach = { .targets = { .recording = &attach.recording, .selection = &attach.selection } };
    argp_parse(&PARSER, argc, argv, 0, NULL, &attach);
    check_arguments(&attach);
    int status = trace(&attach);
    recording_release(&attach.recording);
    census_release(&attach.census);
    selection_release(&attach.selection);
    free(attach.targets.list);
    free(attach.refusals);
    free(attach.named.pids);
    return status;
}

const struct command ATTACH_COMMAND = { "attach", "Trace running processes for a while", attach_main };
