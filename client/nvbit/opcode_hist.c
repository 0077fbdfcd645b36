/* The lines of opcode_hist. */
#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "client/cli.h"
#include "client/nvbit/counts.h"
#include "client/nvbit/listing.h"

struct bar {
    const char *opcode;
    uint64_t count;
};

static int compare_opcodes(const void *a, const void *b)
{
    return strcmp(((const struct bar *)a)->opcode, ((const struct bar *)b)->opcode);
}

/* A kernel has few opcodes, so searching them is quicker than sorting its instructions. */
static void print_bars(FILE *out, const struct disassembly *sass, const uint64_t *counts)
{
    AUTO(free) struct bar *bars = cli_allocated(calloc(sass->count + 1, sizeof *bars));
    size_t bar_count = 0;
    for (size_t i = 0; i < sass->count; i++) {
        if (!counts[i])
            continue;
        struct bar *bar =
            lsearch(&(struct bar){ sass->lines[i].opcode, 0 }, bars, &bar_count, sizeof *bars, compare_opcodes);
        bar->count += counts[i];
    }
    qsort(bars, bar_count, sizeof *bars, compare_opcodes);
    for (size_t i = 0; i < bar_count; i++)
        fprintf(out, "  %s = %" PRIu64 "\n", bars[i].opcode, bars[i].count);
}

static int print_launch(struct nvbit_job *job, const struct nvbit_launch *launch)
{
    if (!nvbit_count_is_known(launch))
        return 0;
    const struct nvbit_kernel *kernel = launch->kernel;
    AUTO(free) uint64_t *counts = cli_allocated(calloc(kernel->sass.count + 1, sizeof *counts));
    uint64_t sum;
    int err = nvbit_count_launch(job, launch, &sum, counts);
    if (err)
        return err;
    nvbit_count_print(job, launch->number, kernel->name, nvbit_launch_blocks(launch), sum);
    print_bars(job->out, &kernel->sass, counts);
    return 0;
}

const struct nvbit_tool NVBIT_OPCODE_HIST = {
    .name = "opcode_hist",
    .variables = { NVBIT_INSTR_BEGIN, NVBIT_INSTR_END, NVBIT_KERNEL_BEGIN, NVBIT_KERNEL_END, NVBIT_TOOL_VERBOSE,
                   NVBIT_COUNT_WARP_LEVEL, NVBIT_EXCLUDE_PRED_OFF },
    .collector = COLLECT_COUNTS,
    .prints_sass = true,
    .list_code = nvbit_list_kernel,
    .print_launch = print_launch,
};
