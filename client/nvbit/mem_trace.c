/* The lines of mem_trace. */
#include <inttypes.h>
#include <uthash.h>

#include "client/cli.h"
#include "client/nvbit/listing.h"
#include "client/nvbit/records.h"

struct access_line {
    uint64_t warp_key;
    const struct sass_line *instruction;
    uint64_t addresses[NVBIT_LANES];
};

/* The source of a copy, which is recorded before its destination and printed after it. */
struct held_line {
    struct access_line line;
    UT_hash_handle hh;
};

struct tracer {
    FILE *out;
    const struct nvbit_launch *launch;
    struct interval pcs;
    char start[sizeof "MEMTRACE: CTX 0x0123456789abcdef - grid_launch_id 18446744073709551615 - "];
    struct held_line *held; /* At most one for each warp. */
};

static bool starts_with_any(const char *opcode, const char *const *starts)
{
    for (; *starts; starts++)
        if (*opcode == **starts && !strncmp(opcode, *starts, strlen(*starts)))
            return true;
    return false;
}

/* NVBit gives mbarrier instructions no memory space. */
static bool is_barrier(const struct sass_line *line)
{
    return starts_with_any(line->opcode, (const char *const[]){ "SYNCS", "ARRIVES", NULL });
}

static bool names_destination_first(const struct sass_line *line)
{
    return starts_with_any(line->opcode, (const char *const[]){ "LDGSTS", "UBLKCP", "UBLKRED", "UTMALDG", NULL });
}

static uint64_t lane_address(const struct nvbit_record *record, unsigned lane)
{
    const struct access *access = record->access;
    uint64_t address = access_lane_address(record->batch, access, lane);
    const uint64_t *copy = access_copy_fields(record->batch, access);
    if (copy && copy[COPY_DIMENSIONS] && access->space == MEMORY_GLOBAL)
        return copy[COPY_DESCRIPTOR];
    if (access->form == ACCESS_TRIMMED)
        address &= ~UINT64_C(0) << access->width_shift;
    /* A cluster rank stays in the top byte, where the instruction has it. */
    return access->space == MEMORY_SHARED ? (uint32_t)address : address;
}

static void print_line(const struct tracer *tracer, const struct access_line *line)
{
    char text[NVBIT_LANES * sizeof "0x0123456789abcdef "];
    char *end = nvbit_put_warp(stpcpy(text, tracer->start), tracer->launch, line->warp_key);
    fwrite_unlocked(text, 1, end - text, tracer->out);
    fputs_unlocked(line->instruction->opcode, tracer->out);
    end = stpcpy(text, " - ");
    for (unsigned lane = 0; lane < NVBIT_LANES; lane++) {
        end = nvbit_put_hex32(stpcpy(end, "0x"), line->addresses[lane] >> 32);
        end = nvbit_put_hex32(end, (uint32_t)line->addresses[lane]);
        *end++ = ' ';
    }
    *end++ = '\n';
    fwrite_unlocked(text, 1, end - text, tracer->out);
}

static void print_held(struct tracer *tracer, struct held_line *held)
{
    print_line(tracer, &held->line);
    HASH_DEL(tracer->held, held);
    free(held);
}

static void hold(struct tracer *tracer, const struct access_line *line)
{
    struct held_line *held = cli_allocated(malloc(sizeof *held));
    held->line = *line;
    HASH_ADD(hh, tracer->held, line.warp_key, sizeof line->warp_key, held);
    cli_allocated(held->hh.tbl);
}

static void visit_access(void *state, const struct nvbit_record *record)
{
    struct tracer *tracer = state;
    const struct access *access = record->access;
    if (access->space == MEMORY_CONSTANT || !interval_holds(tracer->pcs, access->pc) || is_barrier(record->line))
        return;
    struct access_line line = { .warp_key = nvbit_warp_key(access), .instruction = record->line };
    for (uint32_t lanes = access->mask; lanes; lanes &= lanes - 1)
        line.addresses[__builtin_ctz(lanes)] = lane_address(record, __builtin_ctz(lanes));
    struct held_line *held = NULL;
    HASH_FIND(hh, tracer->held, &line.warp_key, sizeof line.warp_key, held);
    bool ends_copy = held && held->line.instruction == record->line && access->kind != MEMORY_LOAD;
    if (held && !ends_copy)
        print_held(tracer, held);
    if (access->kind == MEMORY_LOAD && names_destination_first(record->line))
        hold(tracer, &line);
    else
        print_line(tracer, &line);
    if (ends_copy)
        print_held(tracer, held);
}

/* Neither the context's handle nor the kernel's address is stored, so their ids stand in. */
static int print_launch(struct nvbit_job *job, const struct nvbit_launch *launch)
{
    fprintf(job->out,
            "MEMTRACE: CTX 0x%016" PRIx64 " - LAUNCH - Kernel pc 0x%016" PRIx64
            " - Kernel name %s - grid launch id %" PRIu64 " - ",
            launch->device_id, launch->kernel->id, launch->kernel->name, launch->number);
    nvbit_print_shape(job->out, launch);
    if (job->settings.values[NVBIT_TOOL_VERBOSE] && !launch->replay.is_set)
        fprintf(job->out, "kernel %s not captured by cuda graph\n", launch->kernel->name);
    struct tracer tracer = { .out = job->out, .launch = launch, .pcs = job->pcs };
    snprintf(tracer.start, sizeof tracer.start, "MEMTRACE: CTX 0x%016" PRIx64 " - grid_launch_id %" PRIu64 " - ",
             launch->device_id, launch->number);
    int err = nvbit_records_visit(job, launch, STREAM_ACCESSES, visit_access, &tracer);
    struct held_line *held, *next;
    HASH_ITER(hh, tracer.held, held, next)
        print_held(&tracer, held);
    return err;
}

/* An address is in brackets, at the start of an operand or after a descriptor. A constant's are after a "c". */
static bool has_address(const struct sass_line *line)
{
    return (strstr(line->operands, " [") || strstr(line->operands, " desc[")) && !is_barrier(line);
}

static int list_code(struct nvbit_job *job, const struct nvbit_launch *launch)
{
    const struct nvbit_kernel *kernel = launch->kernel;
    fprintf(job->out,
            "MEMTRACE: CTX 0x%" PRIx64 ", Inspecting CUfunction 0x%" PRIx64 " name %s at address 0x%" PRIx64 "\n",
            launch->device_id, kernel->id, kernel->name, kernel->id);
    nvbit_list_instructions(job, kernel, has_address);
    return 0;
}

const struct nvbit_tool NVBIT_MEM_TRACE = {
    .name = "mem_trace",
    .variables = { NVBIT_INSTR_BEGIN, NVBIT_INSTR_END, NVBIT_TOOL_VERBOSE },
    .collector = COLLECT_ACCESSES,
    .spaces = 1U << MEMORY_GLOBAL | 1U << MEMORY_SHARED | 1U << MEMORY_LOCAL,
    .prints_sass = true,
    .list_code = list_code,
    .print_launch = print_launch,
};
