/* Each event is one statement. An end finds its beginning in the database, so nothing is held in memory. */
#include "daemon/ingest/timeline.h"

#include <inttypes.h>

static int add_range(struct store *store, const struct stored_process *process, const Wire__Range *range)
{
    return STORE_RUN(store, NULL,
                     "INSERT INTO stored_ranges "
                     "(session_id, process_id, seq, parent_seq, name, domain, thread, start_ns, end_ns) "
                     "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET end_ns = excluded.end_ns",
                     sql_int(process->session->id), sql_int(process->id), sql_int(range->id),
                     SQL_FIELD(range, parent_id), sql_text(range->name), sql_text(range->domain),
                     SQL_FIELD(range, thread), sql_int(range->start_ns), SQL_FIELD(range, end_ns));
}

static int find_device(struct store *store, const struct stored_process *process, bool is_named, uint32_t senders_id,
                       struct sql_value *out)
{
    const struct known_device *device = is_named ? id_map_find(&process->devices, senders_id) : NULL;
    if (is_named && !device)
        return STORE_REFUSE(store, "a copy or an allocation names device %u, which was not sent", senders_id);
    *out = sql_id(device ? device->id : 0);
    return 0;
}

#define FIND_DEVICE(message, field, out) find_device(store, process, (message)->has_##field, (message)->field, out)

static int add_copy(struct store *store, const struct stored_process *process, const Wire__Copy *copy)
{
    struct sql_value device = { 0 }, source_device = { 0 }, destination_device = { 0 };
    int err = FIND_DEVICE(copy, device_id, &device)
                  ?: FIND_DEVICE(copy, source_device_id, &source_device)
                  ?: FIND_DEVICE(copy, destination_device_id, &destination_device);
    if (err)
        return err;
    return STORE_RUN(store, NULL,
                     "INSERT INTO stored_copies (session_id, process_id, kind, source, destination, size, value, "
                     "device_id, source_device_id, destination_device_id, stream, graph_id, range_seq, start_ns, "
                     "end_ns) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     sql_int(process->session->id), sql_int(process->id), sql_text(copy->kind), sql_text(copy->source),
                     sql_text(copy->destination), sql_int(copy->size), SQL_FIELD(copy, value), device, source_device,
                     destination_device, SQL_FIELD(copy, stream), SQL_FIELD(copy, graph_id), SQL_FIELD(copy, range_id),
                     SQL_FIELD(copy, start_ns), SQL_FIELD(copy, end_ns));
}

static int add_call_site(struct store *store, const struct stored_process *process, const Wire__CallSite *site)
{
    int64_t id = 0;
    int err = STORE_RUN(
        store, &id, "INSERT INTO stored_call_sites (process_id, seq, frames) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
        sql_int(process->id), sql_int(site->id), sql_text(site->frames));
    return err || id ? err : STORE_REFUSE(store, "call site %u was sent twice", site->id);
}

static int add_allocation(struct store *store, const struct stored_process *process, const Wire__Allocation *allocation)
{
    if (allocation->address > INT64_MAX || allocation->size > INT64_MAX - allocation->address)
        return STORE_REFUSE(store, "the allocation at %#" PRIx64 " reaches past address 2^63", allocation->address);
    struct sql_value device = { 0 };
    int err = FIND_DEVICE(allocation, device_id, &device);
    if (err)
        return err;
    return STORE_RUN(store, NULL,
                     "INSERT INTO stored_allocations (session_id, process_id, kind, address, size, device_id, context, "
                     "call_site_seq, range_seq, start_ns) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     sql_int(process->session->id), sql_int(process->id), sql_text(allocation->kind),
                     sql_int(allocation->address), sql_int(allocation->size), device, SQL_FIELD(allocation, context),
                     SQL_FIELD(allocation, call_site_id), SQL_FIELD(allocation, range_id),
                     sql_int(allocation->start_ns));
}

/* Another thread may have been given the address again, and reported that first. Hence the condition on start_ns. */
#define END_ALLOCATIONS                                                             \
    "UPDATE stored_allocations INDEXED BY stored_allocations_live SET end_ns = ?1 " \
    "WHERE end_ns IS NULL AND kind != 'graph' AND start_ns <= ?1 AND process_id = ?2 "

static int add_release(struct store *store, const struct stored_process *process, const Wire__Release *release)
{
    if (release->has_context)
        return STORE_RUN(store, NULL, END_ALLOCATIONS "AND context = ?3", sql_int(release->time_ns),
                         sql_int(process->id), sql_int(release->context));
    return STORE_RUN(store, NULL, END_ALLOCATIONS "AND address >= ?3 AND address < ?3 + ?4", sql_int(release->time_ns),
                     sql_int(process->id), sql_int(release->address), sql_int(release->size));
}

static int add_event(struct store *store, const struct stored_process *process, const Wire__Event *event)
{
    switch (event->body_case) {
    case WIRE__EVENT__BODY_RANGE:
        return add_range(store, process, event->range);
    case WIRE__EVENT__BODY_COPY:
        return add_copy(store, process, event->copy);
    case WIRE__EVENT__BODY_CALL_SITE:
        return add_call_site(store, process, event->call_site);
    case WIRE__EVENT__BODY_ALLOCATION:
        return add_allocation(store, process, event->allocation);
    case WIRE__EVENT__BODY_RELEASE:
        return add_release(store, process, event->release);
    default:
        return STORE_REFUSE(store, "an event of the timeline is of an unknown kind; upgrade gputraced");
    }
}

int timeline_add(struct store *store, const struct stored_process *process, const Wire__Timeline *timeline)
{
    int err = 0;
    for (size_t i = 0; i < timeline->n_events && !err; i++)
        err = add_event(store, process, timeline->events[i]);
    return err;
}
