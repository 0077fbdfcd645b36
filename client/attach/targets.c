/* Leads each process through its attach. One that fails is reported, and the others go on. */
#include "client/attach/targets.h"

#include <errno.h>
#include <string.h>

#include "client/attach/procfs.h"
#include "client/attach/ptrace/load.h"
#include "client/attach/roster.h"
#include "client/cli.h"
#include "client/installation.h"
#include "client/output/units.h"
#include "common/clock.h"
#include "common/macros.h"
#include "proto/envelope.h"

#define REGISTER_TIMEOUT_NS (5 * NS_PER_S)
/* Importing a framework from a cold network file system can take this long. */
#define START_TIMEOUT_NS (120 * NS_PER_S)
#define ANSWER_TIMEOUT_NS (15 * NS_PER_S)
#define ROSTER_PERIOD_NS (20 * NS_PER_MS)

void targets_add(struct targets *targets, const struct gpu_process *process)
{
    targets->list = cli_allocated(reallocarray(targets->list, targets->count + 1, sizeof *targets->list));
    targets->list[targets->count++] = (struct target){ .process = process, .daemon_pid = process->pid };
}

static void enter(struct target *target, enum target_phase phase, int64_t timeout_ns)
{
    target->phase = phase;
    if (!timeout_ns || __builtin_add_overflow(clock_monotonic_ns(), timeout_ns, &target->deadline_ns))
        target->deadline_ns = INT64_MAX;
}

void targets_report_failure(struct targets *targets, const char *message)
{
    targets->has_failed = true;
    cli_say("%s", message);
    Wire__Diagnostic diagnostic = WIRE__DIAGNOSTIC__INIT;
    diagnostic.severity = WIRE__DIAGNOSTIC__SEVERITY__ERROR;
    diagnostic.cause = "attach_failed";
    diagnostic.message = (char *)message;
    diagnostic.count = 1;
    recording_send(targets->recording, &ENVELOPE(DIAGNOSTIC, diagnostic, &diagnostic));
}

static void give_up(struct targets *targets, struct target *target, const char *reason)
{
    const char *verb = target->phase >= TARGET_ATTACHED ? "cannot detach cleanly from" : "cannot attach to";
    AUTO(free) char *message = cli_format("%s process %d: %s", verb, target->process->pid, reason);
    targets_report_failure(targets, message);
    enter(target, TARGET_DONE, 0);
}

static bool is_private(const struct targets *targets)
{
    return targets->recording->private_daemon.pid != 0;
}

/* The process is told of the service even if there is none now, so that it registers if one comes. */
static int load_injector(const struct targets *targets, pid_t pid, struct failure *why)
{
    AUTO(free) char *library = installation_find_injector(why);
    if (!library)
        return -ENOENT;
    AUTO(free) char *socket_path = location_absolute_socket_path(targets->recording->location);
    return ptrace_load_injector(pid, library, socket_path, why);
}

static void summon(struct targets *targets, struct target *target)
{
    const struct gpu_process *process = target->process;
    struct failure why;
    if (process->state == GPU_PROCESS_PLAIN && load_injector(targets, process->pid, &why) != 0) {
        targets_report_failure(targets, why.message);
        enter(target, TARGET_DONE, 0);
        return;
    }
    Wire__Invitation invitation = WIRE__INVITATION__INIT;
    invitation.pid = process->pid;
    if (is_private(targets))
        recording_send(targets->recording, &ENVELOPE(INVITATION, invitation, &invitation));
    if (process->state == GPU_PROCESS_STARTING)
        cli_say("waiting for process %d to use CUDA", process->pid);
    enter(target, TARGET_AWAITED, process->state == GPU_PROCESS_STARTING ? START_TIMEOUT_NS : REGISTER_TIMEOUT_NS);
}

void targets_summon(struct targets *targets)
{
    for (size_t i = 0; i < targets->count; i++)
        summon(targets, &targets->list[i]);
}

static void ask_to_attach(struct targets *targets, struct target *target)
{
    struct selection_pair pairs[SELECTION_MAX_PAIRS];
    Wire__Option options[SELECTION_MAX_PAIRS];
    Wire__Option *pointers[SELECTION_MAX_PAIRS];
    Wire__AttachRequest request = WIRE__ATTACH_REQUEST__INIT;
    request.pid = target->daemon_pid;
    request.options = pointers;
    request.n_options = selection_list_pairs(targets->selection, pairs);
    for (size_t i = 0; i < request.n_options; i++) {
        pointers[i] = &options[i];
        wire__option__init(&options[i]);
        options[i].name = (char *)pairs[i].name;
        options[i].value = (char *)pairs[i].value;
    }
    recording_send(targets->recording, &ENVELOPE(ATTACH_REQUEST, attach_request, &request));
    enter(target, TARGET_ASKED, ANSWER_TIMEOUT_NS);
}

static void ask_to_detach(struct targets *targets, struct target *target)
{
    Wire__DetachRequest request = WIRE__DETACH_REQUEST__INIT;
    request.pid = target->daemon_pid;
    recording_send(targets->recording, &ENVELOPE(DETACH_REQUEST, detach_request, &request));
    enter(target, TARGET_DETACHING, ANSWER_TIMEOUT_NS);
}

static bool is_any_awaited(const struct targets *targets)
{
    for (size_t i = 0; i < targets->count; i++)
        if (targets->list[i].phase == TARGET_AWAITED)
            return true;
    return false;
}

/* Over a connection of its own, since news may come on the session's at any time. */
static void ask_those_registered(struct targets *targets)
{
    struct failure why;
    AUTO(roster_release) struct roster roster = { 0 };
    AUTO(close) int fd = roster_connect_service(targets->recording->socket_path, &why);
    int err = fd < 0 ? fd : roster_read(&roster, fd, &why);
    for (struct target *target = targets->list; target < targets->list + targets->count; target++) {
        if (target->phase != TARGET_AWAITED)
            continue;
        const Wire__Listed *listed = roster_find(&roster, target->process->pid);
        struct process_status status;
        if (listed) {
            target->daemon_pid = listed->pid;
            ask_to_attach(targets, target);
        } else if (err || !procfs_read_status(target->process->pid, &status)) {
            give_up(targets, target, err ? why.message : "it has ended");
        }
    }
}

static const char *explain_absence(const struct targets *targets, pid_t pid)
{
    if (!procfs_read_cuda_use(pid).has_injector)
        return "it has not used CUDA yet; try again once `gputrace ps` lists it";
    if (!is_private(targets))
        return "its injector does not reach this service; check its GPUTRACE_SOCKET, mount the socket into its "
               "container, or do without the service by naming a file with --db";
    if (procfs_namespace(pid, "net") != procfs_namespace(getpid(), "net"))
        return "it has a network of its own, from which it can reach only a service whose socket is mounted there; "
               "use that without --db, or run gputrace inside its container";
    return "its injector does not answer; it may have been traced from its start, or be of an older gputrace";
}

static void meet_deadline(struct targets *targets, struct target *target)
{
    if (target->phase == TARGET_ATTACHED)
        ask_to_detach(targets, target);
    else if (target->phase == TARGET_AWAITED)
        give_up(targets, target, explain_absence(targets, target->process->pid));
    else
        give_up(targets, target, "it does not answer, as if it were stopped; it will detach once it runs again");
}

void targets_advance(struct targets *targets)
{
    if (is_any_awaited(targets))
        ask_those_registered(targets);
    for (size_t i = 0; i < targets->count; i++)
        if (targets->list[i].deadline_ns <= clock_monotonic_ns())
            meet_deadline(targets, &targets->list[i]);
}

static void note_attached(struct targets *targets, struct target *target)
{
    targets->attached_count++;
    enter(target, TARGET_ATTACHED, targets->duration_ns);
    if (targets->is_ending)
        ask_to_detach(targets, target);
    else if (targets->duration_ns)
        cli_say("attached to process %d for %s", target->process->pid,
                units_duration((double)targets->duration_ns).text);
    else
        cli_say("attached to process %d, until Ctrl-C or `gputrace detach`", target->process->pid);
}

void targets_take_news(struct targets *targets, const Wire__Envelope *envelope)
{
    bool is_start = envelope->body_case == WIRE__ENVELOPE__BODY_ATTACHED;
    if (!is_start && envelope->body_case != WIRE__ENVELOPE__BODY_DETACHED)
        return;
    const Wire__Outcome *outcome = is_start ? envelope->attached : envelope->detached;
    for (struct target *target = targets->list; target < targets->list + targets->count; target++) {
        if (target->phase == TARGET_DONE || target->daemon_pid != outcome->pid)
            continue;
        if (outcome->failure)
            give_up(targets, target, outcome->failure);
        else if (is_start)
            note_attached(targets, target);
        else
            enter(target, TARGET_DONE, 0);
    }
}

void targets_end(struct targets *targets)
{
    targets->is_ending = true;
    for (struct target *target = targets->list; target < targets->list + targets->count; target++) {
        if (target->phase == TARGET_AWAITED)
            give_up(targets, target, "the attach was ended before the process was ready");
        else if (target->phase == TARGET_ATTACHED)
            ask_to_detach(targets, target);
    }
}

int64_t targets_next_deadline_ns(const struct targets *targets)
{
    int64_t deadline_ns = is_any_awaited(targets) ? clock_monotonic_ns() + ROSTER_PERIOD_NS : INT64_MAX;
    for (size_t i = 0; i < targets->count; i++)
        deadline_ns = MIN(deadline_ns, targets->list[i].deadline_ns);
    return deadline_ns;
}

bool targets_are_done(const struct targets *targets)
{
    for (size_t i = 0; i < targets->count; i++)
        if (targets->list[i].phase != TARGET_DONE)
            return false;
    return true;
}
