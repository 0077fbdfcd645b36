/* Refuses messages that contradict themselves, so that ingest can index and add without looking. */
#include "daemon/check.h"

#include <errno.h>
#include <inttypes.h>

#include "proto/access_chunk.h"

enum {
    KERNEL_MAX_INSTRUCTIONS = 1 << 22,
    INSTRUCTION_MAX_BYTES = 64,
};

/* Each of these returns what is wrong, or NULL. */

static const char *find_opcode_fault(const Wire__Code *code)
{
    if (code->instruction_bytes == 0 || code->instruction_bytes > INSTRUCTION_MAX_BYTES)
        return "its instructions have an impossible size";
    if (code->n_opcodes > KERNEL_MAX_INSTRUCTIONS)
        return "it has more than 2^22 instructions";
    for (size_t i = 0; i < code->n_opcodes; i++)
        if (code->opcodes[i] >= code->n_opcode_names)
            return "an opcode has no name";
    return NULL;
}

static const char *find_basic_block_fault(const Wire__Code *code)
{
    uint64_t covered = 0;
    for (size_t i = 0; i < code->n_blocks; i++) {
        const Wire__BasicBlock *block = code->blocks[i];
        if (block->length == 0 || block->pc != covered * code->instruction_bytes)
            return "its basic blocks do not follow one another";
        covered += block->length;
        for (size_t edge = 0; edge < block->n_successor_pcs; edge++)
            if (block->successor_pcs[edge] / code->instruction_bytes >= code->n_opcodes)
                return "an edge leads past its end";
    }
    return covered == code->n_opcodes ? NULL : "its basic blocks do not cover its instructions";
}

static const char *find_counting_block_fault(const Wire__Code *code)
{
    uint64_t covered = 0;
    for (size_t i = 0; i < code->n_counting_block_lengths; i++) {
        if (code->counting_block_lengths[i] == 0)
            return "a counting block is empty";
        covered += code->counting_block_lengths[i];
    }
    return covered <= code->n_opcodes ? NULL : "its counting blocks reach past its end";
}

static int check_kernel(const Wire__Kernel *kernel, struct failure *why)
{
    const Wire__Code *code = kernel->code;
    if (!code)
        return 0;
    const char *fault = find_opcode_fault(code) ?: find_basic_block_fault(code) ?: find_counting_block_fault(code);
    return fault ? FAIL(why, -EPROTO, "kernel %.200s is malformed: %s", kernel->mangled_name, fault) : 0;
}

static const char *find_launch_fault(const Wire__Launch *launch)
{
    if (launch->seq > INT64_MAX || launch->records_produced > INT64_MAX || launch->records_lost > INT64_MAX)
        return "it has a number of 2^63 or more";
    if (!launch->finished && launch->has_counts)
        return "it has counts before it has finished";
    return NULL;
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
    if (chunk->kind != WIRE__CHUNK__KIND__ACCESSES)
        return FAIL(why, -EPROTO, "chunks of kind %d are unknown; upgrade gputraced", (int)chunk->kind);
    if (chunk->record_count > ACCESS_CHUNK_MAX_RECORDS)
        return FAIL(why, -EPROTO, "a chunk may hold at most %d records", ACCESS_CHUNK_MAX_RECORDS);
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

int check_envelope(const Wire__Envelope *envelope, struct failure *why)
{
    switch (envelope->body_case) {
    case WIRE__ENVELOPE__BODY_KERNEL:
        return check_kernel(envelope->kernel, why);
    case WIRE__ENVELOPE__BODY_LAUNCHES:
        return check_launches(envelope->launches, why);
    case WIRE__ENVELOPE__BODY_CHUNK:
        return check_chunk(envelope->chunk, why);
    case WIRE__ENVELOPE__BODY_DIAGNOSTIC:
        return check_diagnostic(envelope->diagnostic, why);
    default:
        return 0;
    }
}
