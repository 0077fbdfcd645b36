/* Lists the probes in the order that they run at one place. */
#include "sass/probe_set.h"

#include <errno.h>

#include "sass/access_probe.h"
#include "sass/block_probes.h"
#include "sass/value_probe.h"

int routines_open(struct bytes records, struct bytes notes, struct routines *out, struct failure *why)
{
    *out = (struct routines){ 0 };
    return compiled_probe_open(records, "record", &out->code[ROUTINE_RECORD], why)
               ?: compiled_probe_open(notes, "note_start", &out->code[ROUTINE_NOTE_START], why)
               ?: compiled_probe_open(notes, "count_thread", &out->code[ROUTINE_COUNT_THREAD], why)
               ?: compiled_probe_open(notes, "note_position", &out->code[ROUTINE_NOTE_POSITION], why);
}

void routines_release(struct routines *routines)
{
    for (int i = 0; i < ROUTINE_COUNT; i++)
        compiled_probe_free(routines->code[i]);
}

static void add(struct probe_set *set, struct probe *probe)
{
    set->list[set->count++] = probe;
}

/* Only the routines that are called are linked. */
static const struct recorder *link_routine(struct probe_set *set, enum routine routine)
{
    struct recorder *recorder = &set->recorders[routine];
    for (unsigned i = 0; i < set->count; i++)
        if (set->list[i] == &recorder->probe)
            return recorder;
    add(set, &recorder->probe);
    return recorder;
}

static void add_caller(struct probe_set *set, struct caller *caller, const struct probe_kind *kind,
                       enum routine routine)
{
    *caller = (struct caller){ { .kind = kind }, link_routine(set, routine) };
    add(set, &caller->probe);
}

static void add_counters(struct probe_set *set, const struct measures *measures)
{
    memory_probe_init(&set->memory, measures->sites, measures->site_count, measures->sites_offset);
    if (measures->site_count)
        add(set, &set->memory.probe);
    guard_probe_init(&set->guards, measures->guards, measures->guard_count, measures->guards_offset);
    if (measures->guard_count)
        add(set, &set->guards.probe);
}

static void add_streams(struct probe_set *set, unsigned collectors)
{
    if (collectors & COLLECT_WARPS) {
        const struct recorder *recorder = link_routine(set, ROUTINE_RECORD);
        warp_probe_init(&set->warps, recorder, link_routine(set, ROUTINE_COUNT_THREAD));
        add(set, &set->warps.probe);
    }
    if (collectors & COLLECT_INSTRUCTIONS)
        add_caller(set, &set->path, &PATH_PROBE, ROUTINE_RECORD);
    if (collectors & COLLECT_VALUES) {
        value_probe_init(&set->values, link_routine(set, ROUTINE_RECORD));
        add(set, &set->values.probe);
    }
    if (collectors & COLLECT_ACCESSES)
        add_caller(set, &set->accesses, &ACCESS_PROBE, ROUTINE_RECORD);
}

int probe_set_init(struct probe_set *set, struct probe_choice choice, const struct measures *measures,
                   const struct routines *routines)
{
    *set = (struct probe_set){ .count = 0 };
    for (int i = 0; i < ROUTINE_COUNT; i++)
        recorder_init(&set->recorders[i], routines->code[i]);
    if (choice.timestamps || (choice.collectors & COLLECT_WARPS))
        add_caller(set, &set->start, &ENTRY_PROBE, ROUTINE_NOTE_START);
    if (choice.collectors & COLLECT_POSITIONS)
        add_caller(set, &set->positions, &POSITION_PROBE, ROUTINE_NOTE_POSITION);
    add_counters(set, measures);
    add_streams(set, choice.collectors);
    if (!choice.tool)
        return 0;
    set->user = user_probe_new(choice.tool, &set->recorders[ROUTINE_RECORD], measures->user_offset);
    if (!set->user)
        return -ENOMEM;
    add(set, set->user);
    return 0;
}

void probe_set_release(struct probe_set *set)
{
    if (set->user)
        user_probe_free(set->user);
}
