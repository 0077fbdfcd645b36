/* The lines of instr_count, instr_count_bb and instr_count_cuda_graph. */
#include <inttypes.h>

#include "client/nvbit/counts.h"
#include "client/nvbit/listing.h"

#define SHARED_VARIABLES                                                                                               \
    NVBIT_START_GRID_NUM, NVBIT_END_GRID_NUM, NVBIT_COUNT_WARP_LEVEL, NVBIT_EXCLUDE_PRED_OFF, NVBIT_ACTIVE_FROM_START, \
        NVBIT_MANGLED_NAMES, NVBIT_TOOL_VERBOSE

static const char *name_of(const struct nvbit_job *job, const struct nvbit_kernel *kernel)
{
    return job->settings.values[NVBIT_MANGLED_NAMES] ? kernel->mangled_name : kernel->name;
}

static int print_after(const char *start, struct nvbit_job *job, const struct nvbit_launch *launch)
{
    if (!nvbit_count_is_known(launch))
        return 0;
    uint64_t count;
    int err = nvbit_count_launch(job, launch, &count, NULL);
    if (err)
        return err;
    fputs(start, job->out);
    nvbit_count_print(job, launch->number, name_of(job, launch->kernel), nvbit_launch_blocks(launch), count);
    return 0;
}

static int print_spaced(struct nvbit_job *job, const struct nvbit_launch *launch)
{
    return print_after("\n", job, launch);
}

static int print_unspaced(struct nvbit_job *job, const struct nvbit_launch *launch)
{
    return print_after("", job, launch);
}

static void print_total(struct nvbit_job *job)
{
    fprintf(job->out, "Total app instructions: %" PRIu64 "\n", job->process.total);
}

/* After a replay the tool prints every kernel that it has met, in the graph or not, with no blocks. */
static void print_replay(struct nvbit_job *job)
{
    for (size_t i = 0; i < job->process.kernel_count; i++) {
        struct nvbit_kernel *kernel = job->numbered_kernels[i];
        if (!kernel->use.lacks_replay_count) {
            fputc('\n', job->out);
            nvbit_count_print(job, i, name_of(job, kernel), 0, kernel->use.replay_count);
        }
        kernel->use.replay_count = 0;
        kernel->use.lacks_replay_count = false;
    }
}

static void change_replay(struct nvbit_job *job, struct nvbit_replay next)
{
    struct nvbit_replay last = job->process.replay;
    if (last.is_set && (!next.is_set || next.graph_id != last.graph_id || next.number != last.number))
        print_replay(job);
    job->process.replay = next;
}

static int print_or_add_to_replay(struct nvbit_job *job, const struct nvbit_launch *launch)
{
    if (!launch->replay.is_set) {
        if (job->settings.values[NVBIT_TOOL_VERBOSE])
            fprintf(job->out, "kernel %s not captured by cuda graph\n", name_of(job, launch->kernel));
        return print_spaced(job, launch);
    }
    uint64_t count = 0;
    int err = nvbit_count_is_known(launch) ? nvbit_count_launch(job, launch, &count, NULL) : 0;
    launch->kernel->use.replay_count += count;
    launch->kernel->use.lacks_replay_count |= !nvbit_count_is_known(launch);
    return err;
}

static void print_last_replay_and_total(struct nvbit_job *job)
{
    change_replay(job, (struct nvbit_replay){ 0 });
    print_total(job);
}

const struct nvbit_tool NVBIT_INSTR_COUNT = {
    .name = "instr_count",
    .variables = { NVBIT_INSTR_BEGIN, NVBIT_INSTR_END, SHARED_VARIABLES },
    .collector = COLLECT_COUNTS,
    .list_code = nvbit_list_kernel,
    .print_launch = print_spaced,
    .end_process = print_total,
};

const struct nvbit_tool NVBIT_INSTR_COUNT_BB = {
    .name = "instr_count_bb",
    .variables = { SHARED_VARIABLES },
    .collector = COLLECT_COUNTS,
    .list_code = nvbit_list_blocks,
    .print_launch = print_unspaced,
    .end_process = print_total,
};

const struct nvbit_tool NVBIT_INSTR_COUNT_CUDA_GRAPH = {
    .name = "instr_count_cuda_graph",
    .variables = { NVBIT_INSTR_BEGIN, NVBIT_INSTR_END, SHARED_VARIABLES },
    .collector = COLLECT_COUNTS,
    .numbers_kernels = true,
    .list_code = nvbit_list_kernel,
    .print_launch = print_or_add_to_replay,
    .await_launch = change_replay,
    .end_process = print_last_replay_and_total,
};
