/* Refuses messages that contradict themselves, so that ingest can index and add without looking. */
#include "daemon/check.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#include "common/demangle.h"
#include "daemon/check_code.h"
#include "daemon/check_symbols.h"
#include "proto/access_chunk.h"
#include "proto/frame.h"

static int check_kernel(const Wire__Kernel *kernel, struct failure *why)
{
    if (strlen(kernel->name) > NAME_MAX_BYTES || strlen(kernel->mangled_name) > NAME_MAX_BYTES)
        return FAIL(why, -EPROTO, "the name of kernel %.200s is over 1 MiB; give it a shorter one",
                    kernel->mangled_name);
    const char *fault = kernel->code ? find_code_fault(kernel->code) : NULL;
    return fault ? FAIL(why, -EPROTO, "kernel %.200s is malformed: %s", kernel->mangled_name, fault) : 0;
}

static int check_symbols(const Wire__Symbols *symbols, struct failure *why)
{
    const char *fault = find_symbols_fault(symbols);
    return fault ? FAIL(why, -EPROTO, "the symbols are malformed: %s", fault) : 0;
}

static bool has_results(const Wire__Launch *launch)
{
    return launch->has_counts || launch->memory_is_measured || launch->n_thread_instructions ||
           launch->n_probe_counters;
}

/* Both return what is wrong, or NULL. */
static const char *find_thread_count_fault(const Wire__Launch *launch)
{
    if (launch->n_thread_instructions > (unsigned __int128)launch->block_x * launch->block_y * launch->block_z)
        return "it has counts for more threads than its blocks have";
    for (size_t i = 0; i < launch->n_thread_instructions; i++)
        if (launch->thread_instructions[i] > INT64_MAX)
            return "it has a number of 2^63 or more";
    return NULL;
}

static const char *find_launch_fault(const Wire__Launch *launch)
{
    if (launch->seq > INT64_MAX || launch->records_produced > INT64_MAX || launch->records_lost > INT64_MAX)
        return "it has a number of 2^63 or more";
    if (!launch->finished && has_results(launch))
        return "it has results before it has finished";
    if ((launch->n_memory && !launch->memory_is_measured) || (launch->n_guards && !launch->guards_are_measured))
        return "it has figures that are not marked as measured";
    if (launch->guards_are_measured && !launch->has_counts)
        return "it has guards without counts";
    return find_thread_count_fault(launch);
}

static int check_launches(const Wire__LaunchBatch *batch, struct failure *why)
{
    for (size_t i = 0; i < batch->n_launches; i++) {
        const char *fault = find_launch_fault(batch->launches[i]);
        if (fault)
            return FAIL(why, -EPROTO, "launch %" PRIu64 " is malformed: %s", batch->launches[i]->seq, fault);
    }
    return 0;
}

static int check_chunk(const Wire__Chunk *chunk, struct failure *why)
{
    if (!protobuf_c_enum_descriptor_get_value(&wire__chunk__kind__descriptor, chunk->kind))
        return FAIL(why, -EPROTO, "chunks of kind %d are unknown; upgrade gputraced", (int)chunk->kind);
    if (chunk->record_count > ACCESS_CHUNK_MAX_RECORDS)
        return FAIL(why, -EPROTO, "a chunk may hold at most %d records", ACCESS_CHUNK_MAX_RECORDS);
    return 0;
}

static int check_probe(const Wire__Probe *probe, struct failure *why)
{
    for (size_t i = 0; i < probe->n_names; i++) {
        if (strlen(probe->names[i]->text) > NAME_MAX_BYTES)
            return FAIL(why, -EPROTO, "a probe's name or format is over 1 MiB; shorten it");
        if (!protobuf_c_enum_descriptor_get_value(&wire__probe_name__kind__descriptor, probe->names[i]->kind))
            return FAIL(why, -EPROTO, "a probe's names of kind %d are unknown; upgrade gputraced",
                        (int)probe->names[i]->kind);
    }
    return 0;
}

static int check_diagnostic(const Wire__Diagnostic *diagnostic, struct failure *why)
{
    if (!protobuf_c_enum_descriptor_get_value(&wire__diagnostic__severity__descriptor, diagnostic->severity))
        return FAIL(why, -EPROTO, "a diagnostic has the unknown severity %d", (int)diagnostic->severity);
    if (diagnostic->count > INT64_MAX)
        return FAIL(why, -EPROTO, "a diagnostic has a count of 2^63 or more");
    return 0;
}

int check_wire_version(uint32_t version, struct failure *why)
{
    if (version == 0 || version > WIRE_VERSION)
        return FAIL(why, -EPROTO, "the client speaks protocol %u and gputraced only 1 to %d; upgrade gputraced",
                    version, WIRE_VERSION);
    return 0;
}

int check_envelope(const Wire__Envelope *envelope, struct failure *why)
{
    switch (envelope->body_case) {
    case WIRE__ENVELOPE__BODY_KERNEL:
        return check_kernel(envelope->kernel, why);
    case WIRE__ENVELOPE__BODY_SYMBOLS:
        return check_symbols(envelope->symbols, why);
    case WIRE__ENVELOPE__BODY_LAUNCHES:
        return check_launches(envelope->launches, why);
    case WIRE__ENVELOPE__BODY_CHUNK:
        return check_chunk(envelope->chunk, why);
    case WIRE__ENVELOPE__BODY_PROBE:
        return check_probe(envelope->probe, why);
    case WIRE__ENVELOPE__BODY_DIAGNOSTIC:
        return check_diagnostic(envelope->diagnostic, why);
    default:
        return 0;
    }
}
