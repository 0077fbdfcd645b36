/* The step that launches a kernel, by any of the driver's calls and either way of passing parameters. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "step.h"

/* Reads "X", "X,Y" or "X,Y,Z". */
static void read_dimensions(struct word word, unsigned *x, unsigned *y, unsigned *z)
{
    *x = *y = *z = 1;
    sscanf(word.text, "%u,%u,%u", x, y, z);
}

static CUresult call_driver(const char *step, const CUlaunchConfig *with, void **parameters, void **extra)
{
    CUfunction function = step_function(step);
    bool is_per_thread = step_number(step, "per_thread", 0);
    if (step_number(step, "extended", 0))
        return (is_per_thread ? cuLaunchKernelEx_ptsz : cuLaunchKernelEx)(with, function, parameters, extra);
    if (with->attrs->value.cooperative)
        return (is_per_thread ? cuLaunchCooperativeKernel_ptsz : cuLaunchCooperativeKernel)(
            function, with->gridDimX, with->gridDimY, with->gridDimZ, with->blockDimX, with->blockDimY, with->blockDimZ,
            with->sharedMemBytes, with->hStream, parameters);
    return (is_per_thread ? cuLaunchKernel_ptsz : cuLaunchKernel)(
        function, with->gridDimX, with->gridDimY, with->gridDimZ, with->blockDimX, with->blockDimY, with->blockDimZ,
        with->sharedMemBytes, with->hStream, parameters, extra);
}

/* `extra=N` passes the first N bytes of the job as one block. */
static CUresult pass_job(const char *step, const CUlaunchConfig *config, struct job job)
{
    static char ballast[4352];
    size_t size = step_number(step, "extra", 0);
    void *extra[] = { CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_BUFFER_POINTER, &job, CU_LAUNCH_PARAM_END };
    if (size)
        return call_driver(step, config, NULL, extra);
    if (strcmp(step_word(step, "kernel", "").text, "laden") == 0)
        return call_driver(step, config, (void *[]){ &job.outcome, &job.trips, &job.action, ballast }, NULL);
    return call_driver(step, config, (void *[]){ &job.outcome, &job.trips, &job.action }, NULL);
}

/* `times=N` repeats the launch, and `more_trips=N` makes each repeat that much longer. */
CUresult launch(const char *step)
{
    CUlaunchAttribute attribute = { .id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                    .value.cooperative = step_number(step, "cooperative", 0) };
    CUlaunchConfig config = { .sharedMemBytes = step_number(step, "shared", 0),
                              .hStream = *step_stream(step),
                              .attrs = &attribute,
                              .numAttrs = 1 };
    read_dimensions(step_word(step, "grid", "1"), &config.gridDimX, &config.gridDimY, &config.gridDimZ);
    read_dimensions(step_word(step, "block", "32"), &config.blockDimX, &config.blockDimY, &config.blockDimZ);
    struct job job = { &step_outcome, step_number(step, "trips", 1), step_word(step, "action", "work").text[0] };
    CUresult result = CUDA_SUCCESS;
    for (long left = step_number(step, "times", 1); left && !result; left--) {
        result = pass_job(step, &config, job);
        job.trips += step_number(step, "more_trips", 0);
    }
    return result;
}
