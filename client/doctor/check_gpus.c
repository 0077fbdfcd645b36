/* Checks the driver, each GPU and CUPTI, and then that they can be traced together. */
#include "client/cli.h"
#include "client/doctor/checks.h"
#include "client/doctor/gate.h"
#include "sass/arch.h"

static void check_gpu(struct checkup *checkup, const struct gpu *gpu)
{
    const struct sass_arch *arch = sass_arch_find(gpu->sm);
    AUTO(free) char *title = cli_format("GPU %d: %s, sm_%u", gpu->ordinal, gpu->name, gpu->sm);
    if (gpu->is_prohibited)
        checkup_add(checkup, CHECK_FAILED, "gpu",
                    "%s, is in the compute mode Prohibited; have root run `nvidia-smi -i %s -c DEFAULT`", title,
                    gpu->uuid);
    else if (!arch)
        checkup_add(checkup, CHECK_WARNING, "gpu",
                    "%s, has code that gputrace cannot rewrite, so it gets only `timeline`; for the other collectors, "
                    "use a GPU that the manual lists",
                    title);
    else
        checkup_add(checkup, CHECK_OK, "gpu", "%s%s", title,
                    verdict_is_needed(arch->has_run_on_hardware) ? ", rewritten only once it passes the self-test"
                                                                 : "");
}

bool check_cuda(struct checkup *checkup, struct survey *survey, const char *injector_path, const char *program)
{
    if (!survey_take(survey)) {
        checkup_add(checkup, CHECK_FAILED, "driver", "%s", survey->driver_failure.message);
        return false;
    }
    checkup_add(checkup, CHECK_OK, "driver", "CUDA " CUDA_VERSION_FORMAT ": %s",
                CUDA_VERSION_PARTS(survey->driver.version), survey->driver.path);
    for (int i = 0; i < survey->gpu_count; i++)
        check_gpu(checkup, &survey->gpus[i]);
    if (!survey_try_cupti(survey, injector_path, program)) {
        checkup_add(checkup, CHECK_FAILED, "cupti", "%s", survey->cupti_failure.message);
        return false;
    }
    checkup_add(checkup, CHECK_OK, "cupti", "CUDA " CUDA_VERSION_FORMAT ", from %s: %s",
                CUDA_VERSION_PARTS(survey->cupti.version), survey->cupti.place, survey->cupti.path);
    if (cuda_cupti_misses_batches(survey->cupti.version, survey->driver.version))
        checkup_add(checkup, CHECK_WARNING, "cupti", CUPTI_MISSES_BATCHES);
    return true;
}

static void check_self_test(struct checkup *checkup, const struct survey *survey, const struct gpu *gpu,
                            const char *injector_path)
{
    const struct sass_arch *arch = sass_arch_find(gpu->sm);
    bool is_kept;
    struct failure why;
    enum verdict verdict = gate_test(survey, gpu, injector_path, &is_kept, &why);
    if (verdict == VERDICT_NONE)
        checkup_add(checkup, CHECK_FAILED, "self-test",
                    "GPU %d cannot run and time a kernel now: %s; see in `nvidia-smi` whether it is full, or taken by "
                    "another process",
                    gpu->ordinal, why.message);
    else if (verdict == VERDICT_UNFINISHED)
        checkup_add(checkup, CHECK_FAILED, "self-test",
                    "GPU %d: %s; if the machine is busy, try again later or raise GPUTRACE_CHECK_MS, and otherwise use "
                    "only --collect timeline on it",
                    gpu->ordinal, why.message);
    else if (verdict == VERDICT_FAILED)
        checkup_add(
            checkup, CHECK_FAILED, "self-test",
            "GPU %d: %s; use only --collect timeline on it, and report this with `gputrace doctor --format json`",
            gpu->ordinal, why.message);
    else if (arch && verdict_is_needed(arch->has_run_on_hardware) && !is_kept)
        checkup_add(
            checkup, CHECK_FAILED, "self-test",
            "GPU %d passed, but that cannot be remembered, so its kernels are only timed; set " VERDICT_CACHE_VARIABLE
            " to a folder of your own",
            gpu->ordinal);
    else
        checkup_add(checkup, CHECK_OK, "self-test", "GPU %d: a kernel was %s", gpu->ordinal,
                    arch ? "traced exactly, with every collector" : "timed");
}

void check_self_tests(struct checkup *checkup, const struct survey *survey, const char *injector_path)
{
    for (int i = 0; i < survey->gpu_count; i++)
        if (!survey->gpus[i].is_prohibited)
            check_self_test(checkup, survey, &survey->gpus[i], injector_path);
}
