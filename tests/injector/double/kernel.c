/* Runs one launch on its stream's thread. */
#include "kernel.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "modules.h"
#include "tests/injector/producer.h"

static const int64_t NAP_NS = 200 * NS_PER_MS;

void kernel_announce(struct kernel_run *run, uint32_t stream_id)
{
    CUpti_ActivityKernel9 record = {
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        .name = run->function->code.name,
        .correlationId = caller.correlation_id,
        .deviceId = run->function->module->context->device,
        .streamId = stream_id,
        .graphId = run->graph_id,
        .graphNodeId = run->node_id,
        .gridX = run->shape.grid[0],
        .gridY = run->shape.grid[1],
        .gridZ = run->shape.grid[2],
        .blockX = run->shape.block[0],
        .blockY = run->shape.block[1],
        .blockZ = run->shape.block[2],
        .dynamicSharedMemory = run->shared_bytes,
    };
    run->ticket = double_observer ? double_observer->note_kernel(&record) : 0;
}

/* FNV-1a. */
static uint64_t mix(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    return hash;
}

#define MIX(hash, value) mix(hash, &(value), sizeof(value))

/* Only the kernel of this name uses the module's variables. */
static uint64_t use_variables(const struct kernel_run *run, uint64_t hash)
{
    CUmodule module = run->function->module;
    if (strcmp(run->function->code.name, "stateful") != 0)
        return hash;
    __atomic_fetch_add(*(int **)module->addresses.bytes, run->job.trips, __ATOMIC_RELAXED);
    return mix(hash, module->constants.bytes, module->constants.section->sh_size);
}

static uint64_t compute(const struct kernel_run *run)
{
    const struct kernel_code *code = &run->function->code;
    uint64_t hash = MIX(mix(0xcbf29ce484222325, code->name, strlen(code->name)), code->signature);
    hash = MIX(MIX(MIX(hash, run->shape), run->shared_bytes), run->attributes);
    return use_variables(run, MIX(MIX(hash, run->job.trips), run->job.action));
}

/* The stripes share the blocks. The number of counters is not known here, so all that fit a stripe are raised. */
static void count_blocks(const struct kernel_run *run)
{
    const struct slot_argument *slot = &run->argument.slot;
    const uint32_t *block = run->shape.block;
    uint64_t warps = shape_warps_per_block(&run->shape), absent_lanes = 32 * warps - block[0] * block[1] * block[2];
    for (uint64_t stripe = 0; stripe <= slot->stripe_mask; stripe++) {
        uint64_t blocks = (shape_blocks(&run->shape) + slot->stripe_mask - stripe) / (slot->stripe_mask + 1);
        struct slot_head *records = (void *)(slot->address + stripe * slot->stripe_bytes);
        struct slot_counter *counters = (void *)(records + 1);
        for (size_t i = 0; i < (slot->stripe_bytes - sizeof *records) / sizeof *counters; i++) {
            uint64_t runs = blocks * (i ? run->job.trips : 1);
            counters[i].warps += runs * warps;
            counters[i].absent_lanes += runs * absent_lanes;
        }
    }
}

/* Before a fault, the first warp's last record is left unwritten, with the other warps' behind it. */
static void write_records(const struct kernel_run *run)
{
    uint32_t trips = run->job.trips, warps = shape_warps_per_block(&run->shape);
    for (uint32_t seq = 0; seq < trips; seq++)
        for (uint32_t warp = 0; warp < shape_warps(&run->shape); warp++) {
            struct sample sample = { trips, warp / warps, warp % warps, seq };
            uint32_t ring = warp & run->argument.ring_mask;
            if (run->job.action == ACTION_FAULT && seq + 1 == trips && !warp)
                producer_claim(&run->argument, ring, sample, &(struct claim){ 0 });
            else
                producer_write(&run->argument, ring, sample);
        }
}

static void act(const struct job *job, CUcontext context)
{
    if (job->action == ACTION_NAP)
        clock_sleep_ns(NAP_NS);
    if (job->action == ACTION_RELEASE)
        job->outcome->is_released = true;
    if (job->action == ACTION_FAULT)
        context->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    while (job->action == ACTION_SPIN && !job->outcome->is_released && !context->fault)
        clock_sleep_ns(NS_PER_MS);
}

void kernel_execute(const struct kernel_run *run)
{
    int64_t start_ns = clock_epoch_ns();
    CUcontext context = run->function->module->context;
    if (run->argument.cells)
        write_records(run);
    act(&run->job, context);
    if (context->fault)
        return;
    if (run->is_twin)
        count_blocks(run);
    run->job.outcome->digest += compute(run);
    if (run->ticket)
        double_observer->time_kernel(run->ticket, start_ns, clock_epoch_ns());
}
